import csv
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import jsonschema
import pytest
import time_machine
from structlog.testing import capture_logs

from rig.process import wait_until
from sidelong_daemon.events import STREAM, Subscriber
from tests.support.events import event, naming, numbers, publish
from tools import event_schema
from tools.models_for_tests import ROOT


@pytest.fixture
def url(redis_server):
    return redis_server.url


def rest(url, group, **options):
    return numbers(Subscriber(url, group, **options).history(follow=False))


def test_a_group_keeps_its_place_and_repeats_what_it_did_not_finish(url, redis_server):
    publish(url, *map(event, range(4)))
    redis_server.ask("XADD", STREAM, "*", "event", "not JSON")
    assert numbers(islice(Subscriber(url, "door").history(), 2)) == [0, 1]
    assert rest(url, "door") == [1, 2, 3]
    assert rest(url, "door") == []


def test_a_dead_consumers_event_is_taken_over_but_not_at_once(url):
    publish(url, event(0), event(1))
    next(Subscriber(url, "door", consumer="dead").history())
    assert rest(url, "door", consumer="alive") == [1]
    time.sleep(0.05)
    assert rest(url, "door", consumer="alive", takeover_seconds=0.01) == [0]


def test_an_event_that_was_delivered_twice_is_handed_over_once(url, redis_server):
    repeated = event(0)
    publish(url, repeated, event(1), repeated)
    assert redis_server.ask("XLEN", STREAM) == 3
    assert rest(url, None) == rest(url, "door") == [0, 1]


def test_a_name_expires_while_the_one_before_it_is_dealt_with(url):
    publish(url, event(0), naming(1, lifetime_seconds=1), naming(2))
    offered = Subscriber(url, "door").live()
    next(offered)
    time.sleep(1)
    assert next(offered).media_seconds == 2


@pytest.mark.parametrize("error_seconds", [-86_400, 86_400])
def test_a_subscribers_own_clock_does_not_matter(error_seconds, url):
    publish(url, naming(0, age_seconds=3600), naming(1))
    with time_machine.travel(time.time() + error_seconds):
        assert next(Subscriber(url, "door").live()).media_seconds == 1


@pytest.mark.parametrize(("kept", "wanted"), [(4, [2, 3, 4, 5]), (2, ["gap", 4, 5]), (0, ["gap"])])
def test_a_reader_that_was_away_gets_everything_or_is_told_of_the_gap(
    kept, wanted, url, redis_server
):
    publish(url, event(0), event(1))
    assert rest(url, "attendance") == [0, 1]
    publish(url, *map(event, range(2, 6)))
    redis_server.ask("XTRIM", STREAM, "MAXLEN", kept)
    assert rest(url, "attendance") == wanted


@pytest.mark.parametrize("group", [None, "door"])
def test_a_redis_that_goes_silent_is_noticed_and_nothing_is_missed(group, url, redis_server):
    publish(url, event(0))
    followed = Subscriber(url, group).history()
    next(followed)
    with ThreadPoolExecutor() as reader, capture_logs() as logs:
        with redis_server.frozen():
            upcoming = reader.submit(next, followed)
            assert "Timeout" in wait_until(lambda: logs)[0]["cause"]
        publish(url, event(1))
        assert upcoming.result().media_seconds == 1


def test_the_command_reports_a_gap_beside_its_events(url, redis_server, sidelong):
    publish(url, event(0), event(1))
    redis_server.ask("XTRIM", STREAM, "MAXLEN", 1)
    result = sidelong("events", "--redis", url, "--no-follow")
    assert [record["media_seconds"] for record in result.records] == [1]
    assert result.err.startswith("gap: ")


def test_the_published_schema_is_current_and_fits_real_events(sidelong):
    assert event_schema.FILE.read_text() == event_schema.text(), "run python -m tools.event_schema"
    validator = jsonschema.Draft202012Validator(json.loads(event_schema.text()))
    records = sidelong("demo").records
    assert len(records) == 6
    assert all(map(validator.is_valid, records))
    assert not validator.is_valid(records[0] | {"type": "waved"})


def test_the_door_example_opens_only_for_a_fresh_name_on_its_list(url):
    front, back = {"door": "front"}, {"door": "back"}
    publish(
        url,
        naming(0, labels=front, age_seconds=3 * 3600),
        naming(1, labels=front, live=False),
        naming(2, labels=back),
        naming(3, labels=front, person_id="not listed"),
        naming(4, labels=front, person="B", person_id="b"),
    )
    command = [sys.executable, ROOT / "examples/door.py", url, "front", "a", "b"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as door:
        first = door.stdout.readline()
        door.kill()
    assert first == "open front for B\n"


def test_the_attendance_example_leaves_out_retractions_and_recordings(url):
    mistaken = naming(0, person="Mistaken")
    publish(
        url,
        mistaken,
        event(1, type="retracted", retracts=mistaken.id),
        naming(2, person="Recorded", live=False),
        naming(3, person="=1+1", age_seconds=2 * 86_400),
        naming(4, person="Hopper, Grace"),
    )
    sheet = subprocess.check_output(
        [sys.executable, ROOT / "examples/attendance.py", url], text=True
    )
    assert [row["name"] for row in csv.DictReader(sheet.splitlines())] == ["'=1+1", "Hopper, Grace"]
