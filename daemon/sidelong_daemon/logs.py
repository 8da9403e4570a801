"""Logs go to standard error: as lines for people, or as JSON."""

import sys

import structlog


def configure_logging(level: str, *, as_json: bool) -> None:
    """Values are quoted in both forms, so that no name or path can forge a line."""
    for_people = structlog.dev.ConsoleRenderer(
        colors=sys.stderr.isatty(),
        pad_event_to=0,
        pad_level=False,
        repr_native_str=True,
        sort_keys=False,
    )
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso" if as_json else "%H:%M:%S", utc=as_json),
            structlog.processors.JSONRenderer() if as_json else for_people,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        # Looked up for each message, because a progress bar stands in for it while it is shown.
        logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
    )
