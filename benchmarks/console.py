"""How fast the people page opens, and what an open live view costs recognition."""

import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
import typer

from benchmarks.gallery.people import pad
from benchmarks.service.site import Site, running_site
from rig.browser import browser_page
from rig.process import free_port, wait_until

_PASSWORD = "for the benchmark"  # noqa: S105 - It guards the benchmark's own server.
_PICTURE_SECONDS = 0.2  # As the page asks.
_SPELL_SECONDS, _SPELLS = 3, 10


def main(folder: Path, people: int = 100_000, cameras: int = 17) -> None:
    """FOLDER holds `clip.mp4` and `people/`. The cameras must just overload the box."""
    port = free_port()
    url, console = (
        f"http://127.0.0.1:{port}",
        {"enabled": True, "port": port, "password": _PASSWORD},
    )
    with running_site([folder / "people"], [folder / "clip.mp4"], console=console) as site:
        pad(site.gallery, people, site.daemon.health().enrolled)
        wait_until(lambda: site.daemon.health().enrolled == people)
        time.sleep(5)
        _time_people_page(url)
    with running_site(
        [folder / "people"], [folder / "clip.mp4"] * cameras, console=console
    ) as site:
        closed, opened = 0.0, 0.0
        for _ in range(_SPELLS):  # In turns, since the clip and the machine both vary.
            closed += _frames_in_a_spell(site)
            with _viewing(url, next(iter(site.cameras))) as pictures:
                opened += _frames_in_a_spell(site)
        print(
            f"a live view of {len(pictures) / _SPELL_SECONDS:.1f} pictures a second costs "
            f"{1 - opened / closed:.1%} of {closed / _SPELLS / _SPELL_SECONDS:.0f} frames a second"
        )


def _time_people_page(url: str) -> None:
    """From the start of a fresh load until its first 48 names have been laid out."""
    with browser_page(url) as page:
        page.request.post("/login", form={"password": _PASSWORD})
        times = []
        for _ in range(7):
            page.goto("about:blank")
            page.goto("/#people", wait_until="commit")
            shown = (
                "() => document.querySelector('.tiles li:nth-child(48)')?.offsetTop && "
                "performance.now()"
            )
            times.append(page.wait_for_function(shown).json_value())
            page.wait_for_load_state("networkidle")
        started = time.perf_counter()
        page.request.get("/api/people?search=nobody")
        print(
            f"the people page opens in {statistics.median(times):.0f} ms; a search that must read "
            f"every name takes {1000 * (time.perf_counter() - started):.0f} ms"
        )


def _frames_in_a_spell(site: Site) -> float:
    before = site.daemon.metric("sidelong_frames_analysed_total")
    time.sleep(_SPELL_SECONDS)
    return site.daemon.metric("sidelong_frames_analysed_total") - before


@contextmanager
def _viewing(url: str, camera: str) -> Iterator[list[int]]:
    """Asks as the page does. A browser itself would be on another machine."""
    done, sizes = threading.Event(), list[int]()

    def view(client: httpx2.Client) -> None:
        asked_at = 0.0
        while not done.wait(asked_at + _PICTURE_SECONDS - time.monotonic()):
            asked_at = time.monotonic()
            if (reply := client.get("/api/live", params={"camera": camera})).is_success:
                sizes.append(len(reply.content))

    with httpx2.Client(base_url=url, trust_env=False) as client:
        client.post("/login", data={"password": _PASSWORD})
        viewer = threading.Thread(target=view, args=(client,))
        viewer.start()
        yield sizes
        done.set()
        viewer.join()


if __name__ == "__main__":
    typer.run(main)
