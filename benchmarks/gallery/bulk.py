"""Times the enrolment of CFP's 5,000 frontal photos."""

import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.command import SIDELONG, seconds_for
from benchmarks.gallery.people import link_frontals
from benchmarks.plain_loop import PlainRecogniser
from sidelong_gallery.store import Store


def bulk(cfp: Path, models: Path) -> None:
    """Sidelong's time includes start-up, vetting and saving. The plain loop only embeds."""
    with tempfile.TemporaryDirectory() as scratch:
        people, gallery = link_frontals(cfp, Path(scratch, "people")), Path(scratch, "gallery")
        photos = len(list(people.glob("*/*")))
        for run in ("enrolled", "the same again"):
            seconds = seconds_for(*SIDELONG, "enroll", people, "--gallery", gallery)
            with closing(Store(gallery)) as store:
                templates = sum(count for _, count in store.people())
            print(
                f"{run}: {photos / seconds:.0f} photos a second; {templates} templates of {photos}"
            )
        started = time.perf_counter()
        PlainRecogniser(models).enrol(people)
        print(f"the plain loop: {photos / (time.perf_counter() - started):.0f} photos a second")
