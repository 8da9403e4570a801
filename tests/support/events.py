"""Made-up events, which are numbered by their `media_seconds`."""

from datetime import UTC, datetime, timedelta

from sidelong_daemon.configuration import load_settings
from sidelong_daemon.delivery.redis_sink import RedisSink
from sidelong_daemon.events import Event


def event(number, *, age_seconds=0, lifetime_seconds=600, **fields):
    captured = datetime.now(UTC) - timedelta(seconds=age_seconds)
    usual = {"type": "left", "node": "box", "camera": "door", "track": f"t{number}", "live": True}
    expiry = captured + timedelta(seconds=lifetime_seconds)
    return Event(captured_at=captured, expires_at=expiry, media_seconds=number, **usual | fields)


def naming(number, **fields):
    return event(number, **{"type": "identified", "person": "A", "person_id": "a"} | fields)


def numbers(items):
    return [item.media_seconds if isinstance(item, Event) else "gap" for item in items]


def sink_to(url, *, durable=True, **redis):
    settings = load_settings(None, {"node": "box", "redis": {"url": url, **redis}})
    return RedisSink(settings.redis.address(), settings, durable=durable)


def publish(url, *events, **redis):
    sink = sink_to(url, durable=False, **redis)
    for each in events:
        sink.publish(each)
    sink.close()
