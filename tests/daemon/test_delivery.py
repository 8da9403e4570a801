"""From the outbox to a real Redis."""

import json
import subprocess
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest
import redis
import time_machine

from rig.process import free_port, wait_until
from rig.redis_servers import MASTER_NAME, RedisServer, Sentinel, cluster, replicated
from sidelong_daemon.errors import DeliveryError
from sidelong_daemon.events import STREAM, Gap, Heartbeat, RedisAddress, Subscriber, boxes
from sidelong_daemon.events.boxes import heartbeat_key
from tests.support import portraits
from tests.support.events import event, naming, numbers, publish, sink_to
from tests.support.needs import program
from tests.support.portraits import HOPPER
from tools.models_for_tests import ROOT


@pytest.fixture(autouse=True)
def _has_redis():
    program("redis-server")


@pytest.fixture
def clip(sidelong, tmp_path):
    sidelong("enroll", HOPPER, "--name", "Grace Hopper")
    return portraits.film(tmp_path / "a.mp4", 2, lambda t: [(HOPPER, 100 + 20 * t, 90)])


def delivered(sink, *events):
    for each in events:
        sink.publish(each)
    wait_until(lambda: sink.outbox.length == 0)


def test_a_follower_gets_through_redis_what_would_have_been_printed(
    clip, sidelong, spawn, redis_server
):
    follower = spawn("events", "--redis", redis_server.url)
    wait_until(lambda: redis_server.ask("INFO", "clients")["blocked_clients"])
    printed = sidelong("run", clip).records
    assert sidelong("run", clip, "--redis", redis_server.url).out == ""
    followed = [json.loads(line) for line in islice(follower.stdout, len(printed))]
    for field in ("type", "person", "box", "score", "media_seconds"):
        assert [each[field] for each in followed] == [each[field] for each in printed]


def test_nothing_in_a_recording_can_be_acted_on(clip, sidelong, redis_server):
    sidelong("run", clip, "--redis", redis_server.url)
    assert len(redis_server.events("identified")) == 1
    offered = islice(Subscriber(redis_server.url, "door").live(), 3)
    assert [each.type for each in offered] == ["camera_up", "left", "camera_down"]


def test_a_redis_that_is_not_there_is_named_without_its_password(clip, sidelong):
    url = f"redis://:hunter2@127.0.0.1:{free_port()}"
    for result in (sidelong("run", clip, "--redis", url), sidelong("events", "--redis", url)):
        result.assert_refused("127.0.0.1", "refused")
        assert "hunter2" not in result.err


def test_only_fresh_events_reach_the_channel(redis_server):
    with redis.Redis.from_url(redis_server.url).pubsub(ignore_subscribe_messages=True) as listener:
        listener.subscribe(STREAM)
        listener.get_message(timeout=10)
        publish(redis_server.url, event(1, live=False), event(2, age_seconds=3600), event(3))
        assert json.loads(wait_until(listener.get_message)["data"])["media_seconds"] == 3
    assert numbers(redis_server.events()) == [1, 2, 3]


def test_after_an_hour_away_redis_gets_all_in_order_and_none_of_it_is_fresh(redis_server):
    redis_server.kill()
    with closing(sink_to(redis_server.url)) as sink:
        for number in range(300):
            sink.publish(naming(number, age_seconds=3600 - number, lifetime_seconds=5))
    with closing(sink_to(redis_server.url)) as sink:  # The daemon restarts meanwhile, too.
        redis_server.start()
        delivered(sink, naming(300))
    assert numbers(redis_server.events("identified")) == list(range(301))
    offered = Subscriber(redis_server.url, "door").live()
    assert next(each for each in offered if each.type == "identified").media_seconds == 300


def test_a_redis_that_goes_silent_is_noticed_and_gets_each_event_once(redis_server):
    with closing(sink_to(redis_server.url)) as sink:
        delivered(sink, event(0))
        with redis_server.frozen():
            sink.publish(event(1))
            assert "Timeout" in wait_until(lambda: sink.problem)
        delivered(sink, event(2))
    assert redis_server.ask("XLEN", STREAM) == 3


def test_a_recordings_events_that_were_never_delivered_are_an_error():
    with pytest.raises(DeliveryError, match="15 events may not have been delivered"):
        publish(f"redis://127.0.0.1:{free_port()}", *map(event, range(15)), outbox_events=10)


def test_what_a_full_outbox_dropped_shows_as_a_gap(redis_server):
    redis_server.kill()
    with closing(sink_to(redis_server.url, outbox_events=10)) as sink:
        for number in range(15):
            sink.publish(event(number))
        redis_server.start()
        delivered(sink)
    gap, *rest = Subscriber(redis_server.url).history(follow=False)
    assert gap == Gap("box dropped 5 events because its outbox was full")
    assert numbers(rest) == list(range(5, 15))


def test_the_stream_is_trimmed_by_length_and_by_age(redis_server):
    publish(redis_server.url, *map(event, range(500)), stream_length=100)
    assert 100 <= redis_server.ask("XLEN", STREAM) < 250
    with closing(sink_to(redis_server.url, stream_days=0.1 / 86_400)):
        wait_until(lambda: redis_server.ask("XLEN", STREAM) == 0)


@pytest.mark.parametrize("error_seconds", [-86_400, 86_400])
def test_a_wrong_clock_is_put_right_and_reported(error_seconds, redis_server):
    with (
        time_machine.travel(time.time() + error_seconds),
        closing(sink_to(redis_server.url)) as sink,
    ):
        delivered(sink, naming(0, age_seconds=3600), naming(1))
        assert wait_until(lambda: sink.skew_seconds) == pytest.approx(error_seconds, abs=60)
    offered = next(Subscriber(redis_server.url, "door").live())
    assert offered.media_seconds == 1
    assert abs(offered.captured_at - datetime.now(UTC)) < timedelta(seconds=60)


def test_nothing_from_before_a_reboot_is_fresh_whatever_the_clock_said(redis_server, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("sidelong_daemon.delivery.outbox.boot_id", lambda: "an earlier boot")
        with closing(sink_to(f"redis://127.0.0.1:{free_port()}")) as sink:
            sink.publish(naming(0, age_seconds=-86_400))
    with closing(sink_to(redis_server.url)) as sink:
        delivered(sink)
    assert next(Subscriber(redis_server.url, "door").live()).type == "left"


def test_a_box_that_stops_beating_is_still_listed(redis_server, monkeypatch):
    monkeypatch.setattr("sidelong_daemon.delivery.courier.HEARTBEAT_LIFE_SECONDS", 2)
    beat = Heartbeat(healthy=True, problems=[], cameras={"door": "up"})
    with closing(sink_to(redis_server.url)) as sink:
        sink.heartbeat = lambda: beat
        wait_until(lambda: boxes(redis_server.url) == {"box": beat})
        assert redis_server.ask("TTL", heartbeat_key("box")) >= 0
    wait_until(lambda: boxes(redis_server.url) == {"box": None})


def test_an_event_stays_until_the_replica_has_it(tmp_path):
    with replicated(tmp_path) as (master, replica), closing(sink_to(master.url)) as sink:
        delivered(sink, event(0))
        with replica.frozen():
            sink.publish(event(1))
            wait_until(lambda: master.ask("XLEN", STREAM) == 2)
            time.sleep(1)
            assert sink.outbox.length == 1
        delivered(sink)


def test_a_sentinel_failover_loses_nothing_that_only_the_old_master_had(tmp_path):
    with replicated(tmp_path) as (master, replica), Sentinel(tmp_path, master) as sentinel:
        wait_until(lambda: sentinel.ask("SENTINEL", "REPLICAS", MASTER_NAME))
        url, sentinels = (
            f"redis://{MASTER_NAME}",
            [f"redis://127.0.0.1:{free_port()}", sentinel.url],
        )
        followed = Subscriber(RedisAddress(url, tuple(sentinels)), "attendance").history()
        with closing(sink_to(url, sentinels=sentinels)) as sink:
            delivered(sink, event(0))
            assert numbers(islice(followed, 1)) == [0]
            master.ask("ACL", "SETUSER", "default", "-psync", "-sync")
            master.ask("CLIENT", "KILL", "TYPE", "replica")
            sink.publish(event(1))
            wait_until(lambda: master.ask("XLEN", STREAM) == 2)
            master.kill()
            assert replica.ask("XLEN", STREAM) == 1
            sink.publish(event(2))
            assert numbers(islice(followed, 2)) == [1, 2]


def test_a_cluster_is_reached_through_any_node(tmp_path):
    with cluster(tmp_path) as nodes:
        for number, node in enumerate(nodes):
            publish(node.url, event(number), cluster=True)
        down = f"redis://127.0.0.1:{free_port()}"
        for node in nodes:
            address = RedisAddress(down, cluster=True, other_nodes=(node.url,))
            assert numbers(Subscriber(address, node.url).history(follow=False)) == [0, 1, 2]


def documented_rules(user):
    [line] = [
        line
        for line in (ROOT / "docs/deployment.md").read_text().splitlines()
        if line.startswith(f"user {user} ")
    ]
    return line


def test_the_manuals_acl_rules_suffice_and_a_subscriber_cannot_forge(tmp_path):
    rules = [documented_rules(user).replace("PASSWORD", "p@:/#%41") for user in ("box", "reader")]
    with RedisServer(tmp_path, *rules) as server:
        (tmp_path / "password").write_text("p@:/#%41\r\n")
        with closing(sink_to(server.url, user="box", password_file=tmp_path / "password")) as sink:
            sink.heartbeat = lambda: Heartbeat(healthy=True, problems=[], cameras={})
            delivered(sink, event(0))
            reader = server.url.replace("//", "//reader:p@:/#%2541@")
            wait_until(lambda: boxes(reader))
        for group in (None, "door"):
            assert numbers(Subscriber(reader, group).history(follow=False)) == [0]
        assert server.ask("ACL", "LOG") == []
        with pytest.raises(DeliveryError, match="permission"):
            publish(reader, event(1))


def test_tls_works_and_an_unknown_certificate_is_refused(tmp_path):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [program("openssl"), *request.split(), "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    tls = f"tls-port {port}", f"tls-cert-file {certificate}", f"tls-key-file {key}"
    with RedisServer(tmp_path, *tls, "tls-auth-clients no") as server:
        publish(f"rediss://127.0.0.1:{port}?ssl_ca_certs={certificate}", event(0))
        assert numbers(server.events()) == [0]
        with pytest.raises(DeliveryError, match="certificate verify failed"):
            RedisAddress(f"rediss://127.0.0.1:{port}").check()
