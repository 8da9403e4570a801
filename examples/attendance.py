"""Prints who was seen each day, as CSV: python attendance.py REDIS_URL > attendance.csv."""

import csv
import sys
from collections import defaultdict
from datetime import datetime

from sidelong_daemon.events import Event, Gap, Subscriber

sightings: dict[str, Event] = {}
for item in Subscriber(sys.argv[1]).history(follow=False):
    if isinstance(item, Gap):
        print(f"incomplete: {item.cause}", file=sys.stderr)
    elif item.type == "identified" and item.live:
        sightings[item.id] = item
    elif item.retracts:
        sightings.pop(item.retracts, None)

days: dict[tuple[str, ...], list[datetime]] = defaultdict(list)
for event in sightings.values():
    local = event.captured_at.astimezone()
    days[f"{local:%F}", event.person or "", event.person_id or ""].append(local)

sheet = csv.writer(sys.stdout)
sheet.writerow(["date", "name", "id", "first seen", "last seen"])
for (day, name, person_id), times in sorted(days.items()):
    text = f"'{name}" if name.startswith(tuple("=+-@")) else name  # A spreadsheet would run it.
    sheet.writerow([day, text, person_id, f"{min(times):%T}", f"{max(times):%T}"])
