"""The console in a real browser, on a real daemon, by keyboard alone.

SCREENSHOTS=folder saves each page at the widths of a desktop and of a phone.
"""

import os
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from rig.browser import browser_page
from rig.cameras import Camera, as_a_camera_would
from rig.daemon import Daemon
from rig.process import free_port, wait_until
from tests.support import portraits
from tests.support.needs import program
from tests.support.portraits import COLLINS, HOPPER

PASSWORD = "correct horse"  # noqa: S105 - It guards a test's own server.
NAME = "Grace Hopper"
MARKUP = "<script>alert(1)</script><img src=x>"
expect.set_options(30_000)


@pytest.fixture
def page(rtsp_server, redis_server, tmp_path):
    program("chromium")
    sway = portraits.film(
        tmp_path / "a.mp4",
        2,
        lambda t: [(HOPPER, 110 + 9 * np.sin(np.pi * t), 60), (COLLINS, 380, 80)],
    )
    port = free_port()
    with Camera(rtsp_server, "door", as_a_camera_would(sway, tmp_path / "b.mp4", 10)) as camera:
        cameras = [
            {"name": "Front door", "url": camera.url},
            {"name": "Ceiling", "url": camera.url, "min_face_pixels": 150},
        ]
        console = {"enabled": True, "port": port, "password": PASSWORD}
        with (
            Daemon(
                tmp_path, redis={"url": redis_server.url}, cameras=cameras, console=console
            ) as daemon,
            browser_page(f"http://127.0.0.1:{port}") as page,
        ):
            mishaps = []
            for kind in ("pageerror", "dialog"):
                page.on(kind, lambda what, kind=kind: mishaps.append((kind, what)))
            page.on(
                "console", lambda line: "Security Policy" in line.text and mishaps.append(line.text)
            )
            page.on("request", lambda sent: f":{port}/" in sent.url or mishaps.append(sent.url))
            yield page
            assert mishaps == []
            assert daemon.stop() == 0
            assert NAME not in daemon.log


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(40):
        if target.evaluate("target => target === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"the keyboard cannot reach {target}")


def press(page, role, name):
    tab_to(page, page.get_by_role(role, name=name, exact=True).first)
    page.keyboard.press("Enter")


def fill(page, label, text):
    tab_to(page, page.get_by_label(label, exact=True))
    page.keyboard.type(text)


def enrol(page, name, *photos):
    press(page, "link", "People")
    press(page, "link", "Enrol someone")
    fill(page, "Name", name)
    fill(page, "How consent was given", "Signed form")
    tab_to(page, page.get_by_label("Photos"))
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Space")
    chooser.value.set_files(photos)
    press(page, "button", "Enrol")
    expect(page.get_by_text(": enrolled")).to_be_visible()


def check_layout(page, name):
    desktop = page.viewport_size
    for kind, size in (("phone", {"width": 375, "height": 720}), ("desktop", desktop)):
        page.set_viewport_size(size)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name
        if folder := os.environ.get("SCREENSHOTS"):
            page.wait_for_timeout(500)
            page.screenshot(path=Path(folder, f"{name}-{kind}.png"), full_page=True)


def test_someone_is_enrolled_seen_and_erased(page, redis_server, tmp_path):
    page.goto("/")
    check_layout(page, "login")
    fill(page, "Password", f"{PASSWORD}\n")
    expect(page.locator(".mark.unknown")).to_have_count(2)

    portraits.scene().save(tmp_path / "wall.png")
    enrol(page, NAME, HOPPER, tmp_path / "wall.png")
    expect(page.get_by_text("wall.png: no face found")).to_be_visible()
    check_layout(page, "enrol")
    press(page, "link", "Cameras")
    expect(page.locator(".mark.named")).to_contain_text(NAME)
    expect(page.get_by_text("most are too small; zoom in")).to_be_visible()
    check_layout(page, "cameras")
    assert wait_until(lambda: redis_server.events("identified"))[0].person == NAME

    enrol(page, MARKUP, COLLINS)
    press(page, "link", "Cameras")
    expect(page.locator(".mark.named").filter(has_text=MARKUP)).to_be_visible()
    press(page, "link", "Events")
    expect(page.get_by_role("link", name=MARKUP)).to_be_visible()
    expect(page.locator(".events img").first).to_have_js_property("naturalWidth", 256)
    check_layout(page, "events")
    press(page, "link", "People")
    expect(page.locator(".tiles li")).to_have_text([MARKUP, NAME])
    check_layout(page, "people")
    fill(page, "Search", "hopp")
    expect(page.locator(".tiles li")).to_have_text([NAME])

    press(page, "link", NAME)
    expect(page.locator(".tiles.small img")).to_have_count(4)
    expect(page.locator(".covered")).to_contain_text("Frontal")
    fill(page, "How consent was given", "Renewed\n")
    expect(page.get_by_text("Saved")).to_be_visible()
    check_layout(page, "person")
    press(page, "button", "Erase")
    check_layout(page, "erase")
    press(page, "button", "Erase for good")
    expect(page.locator(".tiles li")).to_have_text([MARKUP])
    press(page, "link", "Cameras")
    expect(page.locator(".mark.unknown")).to_have_count(1)
    expect(page.get_by_text(NAME)).to_have_count(0)
    assert redis_server.events("retracted")

    press(page, "button", "Log out")
    expect(page.get_by_label("Password")).to_be_visible()
