"""Opens one door for the people on a list: python door.py REDIS_URL DOOR PERSON_ID..."""

import sys

from sidelong_daemon.events import Subscriber

url, door, *allowed = sys.argv[1:]

# `live` leaves out every name that has expired or that came from a recording.
for event in Subscriber(url, group=f"door {door}").live():
    if (
        event.type == "identified"
        and event.labels.get("door") == door
        and event.person_id in allowed
    ):
        print(f"open {door} for {event.person}", flush=True)  # Drive the lock here.
