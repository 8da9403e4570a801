"""Runs what the manual shows. Lines that begin with `sudo` or `make` are left to the reader."""

import os
import re
import select
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rig.cameras import Camera, as_a_camera_would
from rig.process import PATIENCE_SECONDS, wait_until
from sidelong_daemon.configuration import load_settings
from tests.support import portraits
from tests.support.portraits import COLLINS, HOPPER
from tools import commands_page, settings_page
from tools.models_for_tests import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
REDIS, CAMERA = "redis://localhost:6379", "rtsp://192.0.2.10/stream1"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page, *replacements):
    lines = re.findall(r"^sidelong (.*)", "".join(blocks(page, "sh")), re.MULTILINE)
    own = dict(replacements)
    return [[own.get(word, word) for word in shlex.split(line, comments=True)] for line in lines]


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """The files that the manual speaks of."""
    monkeypatch.chdir(tmp_path)
    for name, file, portrait in (
        ("Grace Hopper", "grace.jpg", HOPPER),
        ("Eileen Collins", "eileen.png", COLLINS),
    ):
        shutil.copy(portrait, file)
        (folder := Path("people", name)).mkdir(parents=True)
        shutil.copy(portrait, folder / file)
        portraits.scene((portrait, 99, 99)).save(folder / "small.jpg")
    portraits.film(tmp_path / "clip.mp4", 1, lambda t: [(HOPPER, 99 + 20 * t, 99)])
    Path("roster.csv").write_text(*blocks(ROOT / "docs/enrolment.md", "csv"))


@pytest.mark.usefixtures("desk")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.stem != "README" and commands(page)],
    ids=lambda page: page.stem,
)
def test_a_pages_commands_work_in_order(page, sidelong, redis_server):
    for arguments in commands(page, (REDIS, redis_server.url)):
        result = sidelong(*arguments)
        assert result.status == 0, (arguments, result.err)


@pytest.mark.usefixtures("desk")
def test_the_readme_leads_to_a_name(sidelong, spawn, redis_server, rtsp_server, monkeypatch):
    monkeypatch.setenv("SIDELONG_MONITORING_PORT", "0")
    [example] = blocks(ROOT / "docs/events.md", "python")
    video = as_a_camera_would(Path("clip.mp4"), Path("camera.mp4"))
    with Camera(rtsp_server, "door", video) as camera:
        enrol, watch, listen = commands(
            ROOT / "README.md", (REDIS, redis_server.url), (CAMERA, camera.url)
        )
        assert sidelong(*enrol).status == 0
        listener = spawn(*listen)
        with subprocess.Popen(
            [sys.executable, "-uc", example.replace(REDIS, redis_server.url)],
            stdout=subprocess.PIPE,
        ) as door:
            try:
                wait_until(lambda: redis_server.ask("INFO", "clients")["blocked_clients"] == 2)
                spawn(*watch)
                for process in (listener, door):
                    wait_until(lambda process=process: b"Grace Hopper" in printed(process))
            finally:
                door.kill()


def printed(process):
    ready, _, _ = select.select([process.stdout], [], [], PATIENCE_SECONDS)
    return os.read(process.stdout.fileno(), 1 << 16) if ready else b""


@pytest.mark.usefixtures("desk")
def test_the_library_example_runs(choice, capsys):
    [example] = blocks(ROOT / "docs/architecture.md", "python")
    exec(example.replace("ModelChoice()", "choice"), {"choice": choice})  # noqa: S102
    role, cosine = capsys.readouterr().out.split()
    assert role in {"source", "driving"}
    assert abs(float(cosine)) < 0.5


@pytest.mark.parametrize("text", [block for page in PAGES for block in blocks(page, "toml")])
def test_settings_that_are_shown_load(text, tmp_path):
    (file := tmp_path / "sidelong.toml").write_text(text)
    assert load_settings(file, {}) != load_settings(None, {})


@pytest.mark.parametrize("writer", [commands_page, settings_page], ids=lambda each: each.__name__)
def test_generated_pages_are_current(writer):
    assert writer.PAGE.read_text() == writer.page(), f"run python -m {writer.__name__}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
