"""Puts the three packages together as the settings ask. Every command starts from here."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import cv2

from sidelong_daemon.announcer import Origin
from sidelong_daemon.delivery.sinks import Sink
from sidelong_daemon.errors import SettingsError
from sidelong_daemon.footage import clip_frames
from sidelong_daemon.pipeline import Pipeline
from sidelong_daemon.settings import Settings
from sidelong_daemon.video.feeds import Feeds
from sidelong_daemon.video.source import Source
from sidelong_faces.models import Models, load_models
from sidelong_faces.pose_tta import PoseTta
from sidelong_faces.views import BackgroundStudio, Views
from sidelong_gallery.enrolment import Enroller
from sidelong_gallery.following import Follower
from sidelong_gallery.matching import Matcher
from sidelong_gallery.store import Store


@dataclass(frozen=True)
class Engine:
    """Loaded models and an open gallery."""

    settings: Settings
    models: Models
    store: Store

    def matcher(self, views: Views | None = None, *, live: bool = False) -> Matcher:
        """A matcher that waits for its synthetic views, unless `views` says otherwise."""
        follower = Follower(self.store, self.models, live=live)
        return Matcher(
            follower, PoseTta(views or self.models.studio), self.settings.false_name_rate
        )

    def enroller(self, *, prepare_views: bool = False, dry_run: bool = False) -> Enroller:
        """An enroller that also takes clips."""
        return Enroller(
            self.store,
            self.models,
            self.matcher(),
            clip_frames,
            prepare_views=prepare_views,
            dry_run=dry_run,
        )

    @contextmanager
    def pipeline(
        self, sources: list[Source], sink: Sink, *, every_frame: bool = False
    ) -> Iterator[Pipeline]:
        """A pipeline for `sources`. If any is live, views are rendered in the background."""
        settings, studio = self.settings, self.models.studio
        background = None
        if studio and is_live(sources):
            if settings.animator == "liveportrait" and not self.models.device.startswith("cuda"):
                raise SettingsError(
                    "LivePortrait takes seconds a view on a CPU; "
                    'for live sources, set animator = "geometric"'
                )
            background = BackgroundStudio(studio, settings.views_per_second)
        feeds, origin = (
            Feeds(every_frame=every_frame),
            Origin(settings.node, settings.event_lifetime_seconds),
        )
        try:
            matcher = self.matcher(background, live=is_live(sources))
            pipeline = Pipeline(feeds, self.models.analyser, matcher, sink, origin)
            pipeline.set_sources(sources)
            yield pipeline
        finally:
            feeds.close()
            if background:
                background.close()


def is_live(sources: list[Source]) -> bool:
    """Whether to run as a service. One with no cameras yet is waiting for a reload."""
    return not sources or any(source.live for source in sources)


@contextmanager
def open_engine(settings: Settings, *, throwaway_gallery: bool = False) -> Iterator[Engine]:
    """Load the models, which takes a second, or several the first time."""
    # Its pictures are small, and its pool would fight the networks' for cores.
    cv2.setNumThreads(0)
    with closing(Store(settings.gallery)) as store, closing(Store(None)) as throwaway:
        models = load_models(settings.model_choice, store.fitted.last_layers())
        if throwaway_gallery:
            throwaway.fitted.take_missing(store.fitted)  # The site's calibration still holds.
        yield Engine(settings, models, throwaway if throwaway_gallery else store)
