import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from structlog.testing import capture_logs

from sidelong_daemon.delivery.outbox import Outbox
from sidelong_daemon.errors import DeliveryError
from tests.support.events import event, naming


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state/outbox.sqlite3"


def waiting(outbox):
    return [parcel.event for parcel in outbox.after(0, 1000)]


@given(st.lists(st.integers(0, 4), max_size=40))
def test_every_event_is_released_counted_as_dropped_or_still_waiting_in_order(actions):
    added, accounted = 0, []

    def account_for(parcels):
        for parcel in parcels:
            accounted.extend([None] * parcel.dropped_before + [parcel.event.media_seconds])

    with closing(Outbox(None, 3)) as outbox:
        for action in actions:
            if action:
                outbox.add(event(added))
                added += 1
            elif parcels := outbox.after(0, 2):
                account_for(parcels)
                outbox.release(parcels[-1].number)
            assert outbox.length == len(waiting(outbox)) <= 3
        account_for(outbox.after(0, 3))
    assert len(accounted) == added
    assert accounted.count(None) == outbox.dropped
    assert all(number in {None, place} for place, number in enumerate(accounted))


def test_dropping_is_logged_but_not_for_each_event():
    with closing(Outbox(None, 10)) as outbox, capture_logs() as logs:
        for number in range(110):
            outbox.add(event(number))
    assert [line["dropped"] for line in logs] == [1, 2, 4, 8, 16, 32, 64]


def test_the_next_start_closes_what_was_left_open_and_only_once(path):
    sent = [event(0, type="camera_up", track=None), naming(1), naming(2), event(3, track="t2")]
    with closing(Outbox(path, 100)) as outbox:
        for each in sent:
            outbox.add(each)
    for _ in range(2):
        with closing(Outbox(path, 100)) as outbox:
            *kept, left, down = waiting(outbox)
        assert kept == sent
        assert (left.type, left.track, left.person, down.type) == ("left", "t1", "A", "camera_down")
        assert left.expires_at == left.captured_at
    assert path.stat().st_mode & 0o077 == 0


def test_a_second_daemon_cannot_take_it(path):
    with closing(Outbox(path, 100)), pytest.raises(DeliveryError, match="another daemon"):
        Outbox(path, 100)


def test_one_from_a_newer_release_is_refused(path):
    Outbox(path, 100).close()
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(DeliveryError, match="newer"):
        Outbox(path, 100)
