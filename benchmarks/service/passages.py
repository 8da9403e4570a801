"""Scores a passage clip that comes over RTSP."""

import time
from pathlib import Path

from benchmarks.service.site import running_site
from sidelong_daemon.passage_scores import read_truth, score_passages


def passages(folder: Path) -> None:
    """Play the clip once. `sidelong evaluate` gives the same scores for the file."""
    truth = read_truth(folder)
    seconds = max(passage.end for passage in truth)
    with running_site([folder / "people"], [folder / "clip.mp4"]) as site:
        time.sleep(seconds + 0.4)
        site.daemon.stop()
        [camera], events = site.cameras.values(), site.redis.events()
    # RTSP's first frames have no timestamps, so `media_seconds` is not quite the clip's time.
    timed = [
        e.model_copy(update={"media_seconds": e.captured_at.timestamp() - camera.started_at})
        for e in events
    ]
    print(score_passages(truth, timed))
