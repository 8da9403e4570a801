"""Headless Chromium, for pages on loopback."""

from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Page, sync_playwright

from rig.process import find_program

_QUIET = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--disable-gpu",
    "--no-first-run",
)


@contextmanager
def browser_page(url: str) -> Iterator[Page]:
    """A page of desktop size, whose addresses start from `url`."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_program("chromium"), args=_QUIET)
        yield browser.new_page(base_url=url, viewport={"width": 1180, "height": 760})
        browser.close()
