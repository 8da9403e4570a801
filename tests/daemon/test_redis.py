import json
import signal
from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest

from sidelong_daemon.errors import DeliveryError
from sidelong_daemon.events import STREAM, Event, subscribe
from sidelong_daemon.publishing import RedisSink
from tests.support import portraits
from tests.support.portraits import HOPPER
from tests.support.servers import RtspCamera, free_port, wait_until


def event(number, *, live=True, age_seconds=0):
    captured = datetime.now(UTC) - timedelta(seconds=age_seconds)
    expiry = captured + timedelta(seconds=600)
    return Event(
        type="unknown",
        node="box",
        camera="door",
        live=live,
        captured_at=captured,
        expires_at=expiry,
        media_seconds=number,
    )


def publish(server, *events):
    sink = RedisSink(server.url, 1000)
    for each in events:
        sink.publish(each)
    sink.close()


def numbers(events):
    return [each.media_seconds for each in events]


@pytest.fixture
def clip(sidelong, tmp_path):
    sidelong("enroll", HOPPER, "--name", "Grace Hopper")
    return portraits.film(tmp_path / "a.mp4", 2, lambda t: [(HOPPER, 100 + 20 * t, 90)])


def test_a_follower_gets_through_redis_what_would_have_been_printed(
    clip, sidelong, spawn, redis_server
):
    follower = spawn("events", "--redis", redis_server.url)
    wait_until(lambda: redis_server.client().info("clients")["blocked_clients"])
    printed = sidelong("run", clip).records
    assert sidelong("run", clip, "--redis", redis_server.url).out == ""
    followed = [json.loads(line) for line in islice(follower.stdout, len(printed))]
    for field in ("type", "person", "box", "score", "media_seconds"):
        assert [each[field] for each in followed] == [each[field] for each in printed]


def test_only_fresh_events_reach_the_channel(redis_server):
    listener = redis_server.client().pubsub(ignore_subscribe_messages=True)
    listener.subscribe(STREAM)
    listener.get_message(timeout=10)
    publish(redis_server, event(1, live=False), event(2, age_seconds=3600), event(3))
    assert json.loads(wait_until(listener.get_message)["data"])["media_seconds"] == 3
    assert numbers(redis_server.events()) == [1, 2, 3]


def test_a_group_keeps_its_place_and_repeats_what_it_did_not_finish(redis_server):
    publish(redis_server, *map(event, range(4)))
    redis_server.client().xadd(STREAM, {"event": "not JSON"})
    assert numbers(islice(subscribe(redis_server.url, group="door"), 2)) == [0, 1]
    assert numbers(subscribe(redis_server.url, group="door", follow=False)) == [1, 2, 3]
    assert numbers(subscribe(redis_server.url, group="door", follow=False)) == []


def test_events_wait_in_order_while_redis_is_away(redis_server):
    sink = RedisSink(redis_server.url, 1000)
    sink.publish(event(0))
    wait_until(redis_server.events)
    redis_server.stop()
    for number in range(1, 500):
        sink.publish(event(number))
    redis_server.start()
    wait_until(lambda: numbers(redis_server.events())[-1] == 499)
    sink.close()
    assert list(dict.fromkeys(numbers(redis_server.events()))) == list(range(500))


def test_events_that_were_never_delivered_are_an_error():
    sink = RedisSink(f"redis://127.0.0.1:{free_port()}", 1000, capacity=2)
    for number in range(5):
        sink.publish(event(number))
    with pytest.raises(DeliveryError, match="5 events were not delivered"):
        sink.close()


def test_a_redis_that_is_not_there_is_named_without_its_password(clip, sidelong):
    url = f"redis://:hunter2@127.0.0.1:{free_port()}"
    for result in (sidelong("run", clip, "--redis", url), sidelong("events", "--redis", url)):
        result.assert_refused("127.0.0.1", "refused")
        assert "hunter2" not in result.err


def test_an_rtsp_camera_is_watched_through_an_outage_until_sigterm(
    clip, spawn, redis_server, tmp_path
):
    camera = RtspCamera(tmp_path, clip)
    config = tmp_path / "sidelong.toml"
    config.write_text(
        f'[redis]\nurl = "{redis_server.url}"\n[[cameras]]\nname = "door"\n'
        f'url = "{camera.url}"\nlabels = {{way = "in"}}'
    )
    camera.start()
    try:
        daemon = spawn("run", "--config", config)
        [named] = wait_until(lambda: redis_server.events("identified"))
        camera.stop()
        wait_until(lambda: redis_server.events()[-1].type == "camera_down")
        camera.start()
        wait_until(lambda: len(redis_server.events("identified")) == 2)
        daemon.send_signal(signal.SIGTERM)
        _, log = daemon.communicate(timeout=60)
    finally:
        camera.stop()

    assert daemon.returncode == 0
    assert (named.person, named.camera, named.labels, named.live) == (
        "Grace Hopper",
        "door",
        {"way": "in"},
        True,
    )
    assert named.expires_at - named.captured_at == timedelta(seconds=5)
    assert [each.type for each in redis_server.events()][-8:] == [
        "camera_up",
        "identified",
        "left",
        "camera_down",
    ] * 2
    assert "camera unavailable" in log
    assert not any(secret in log for secret in ("p@ss", "p%40ss", "Grace"))
