"""Prometheus metrics, read off the pipeline when they are asked for. None names a person."""

from collections.abc import Callable, Iterator
from itertools import accumulate

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from sidelong_daemon.announcer import AGE_LIMITS_SECONDS
from sidelong_daemon.delivery.redis_sink import RedisSink
from sidelong_daemon.pipeline import Pipeline
from sidelong_daemon.service.health import Health
from sidelong_daemon.watch import Watch

_COUNTS: dict[str, tuple[str, Callable[[Watch], int]]] = {
    "frames_decoded": ("Frames decoded.", lambda watch: watch.feed.tally.decoded),
    "frames_analysed": ("Frames analysed, at most ten a second.", lambda watch: watch.frames),
    "frames_dropped": (
        "Frames lost because the box was busy.",
        lambda watch: watch.feed.tally.dropped,
    ),
    "packets_damaged": (
        "Packets that could not be decoded.",
        lambda watch: watch.feed.tally.damaged,
    ),
    "camera_outages": ("Lost connections and failed attempts.", lambda watch: watch.feed.outages),
    "looks": ("Faces embedded.", lambda watch: watch.looks),
    "names_with_synthetic_views": (
        "`identified` events that used Pose-TTA's views.",
        lambda watch: watch.decider.namings_with_views,
    ),
}


class Metrics(Collector):
    """A camera that is removed takes its series with it."""

    def __init__(
        self, pipeline: Pipeline, redis: RedisSink | None, health: Callable[[], Health]
    ) -> None:
        self._pipeline = pipeline
        self._redis = redis
        self._health = health
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    def text(self) -> bytes:
        """In Prometheus's text format."""
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        """Called by the registry."""
        health = self._health()
        healthy = GaugeMetricFamily(
            "sidelong_healthy", "Whether it can recognise now.", labels=["device"]
        )
        healthy.add_metric([health.device], health.healthy)
        yield healthy
        yield GaugeMetricFamily(
            "sidelong_enrolled_people", "People in the gallery.", health.enrolled
        )
        stages = CounterMetricFamily("sidelong_stage_seconds", "Time at work.", labels=["stage"])
        for stage, seconds in dict(self._pipeline.stopwatch.seconds).items():
            stages.add_metric([stage], seconds)
        yield stages
        if redis := self._redis:
            yield GaugeMetricFamily(
                "sidelong_outbox_events", "Events not yet safe in Redis.", redis.outbox.length
            )
            yield CounterMetricFamily(
                "sidelong_outbox_dropped", "Events lost to a full outbox.", redis.outbox.dropped
            )
            yield GaugeMetricFamily(
                "sidelong_clock_skew_seconds", "This clock less Redis's.", redis.skew_seconds
            )
        yield from _of_cameras(
            {watch.source.name: watch for watch in list(self._pipeline.watches.values())}
        )


def _of_cameras(watches: dict[str, Watch]) -> Iterator[Metric]:
    counters = {
        name: CounterMetricFamily(f"sidelong_{name}", text, labels=["camera"])
        for name, (text, _) in _COUNTS.items()
    }
    up = GaugeMetricFamily(
        "sidelong_camera_up", "Whether it shows a picture.", labels=["camera", "decoder"]
    )
    events = CounterMetricFamily("sidelong_events", "Events made.", labels=["camera", "type"])
    flaws = CounterMetricFamily(
        "sidelong_unusable_faces", "Sightings passed over.", labels=["camera", "reason"]
    )
    ages = HistogramMetricFamily(
        "sidelong_event_age_seconds", "From the frame to the outbox.", labels=["camera"]
    )
    limits = [*map(str, AGE_LIMITS_SECONDS), "+Inf"]
    for camera, watch in watches.items():
        for name, (_, count) in _COUNTS.items():
            counters[name].add_metric([camera], count(watch))
        up.add_metric([camera, watch.feed.tally.decoder], watch.monitor.condition == "up")
        for kind, number in dict(watch.announcer.counts).items():
            events.add_metric([camera, kind], number)
        for flaw, number in dict(watch.flaws).items():
            flaws.add_metric([camera, flaw], number)
        buckets = list(zip(limits, accumulate(watch.announcer.age_counts), strict=True))
        ages.add_metric([camera], buckets, watch.announcer.total_age_seconds)
    yield from (*counters.values(), up, events, flaws, ages)
