import json
import os
import subprocess
import sys
from dataclasses import dataclass

import pytest
import structlog
from hypothesis import settings

from rig.cameras import RtspServer
from rig.redis_servers import RedisServer
from sidelong_daemon.cli import main
from sidelong_faces.choices import ModelChoice
from sidelong_faces.models import load_models
from sidelong_faces.photos import read_photo
from tests.support import portraits
from tests.support.needs import SHARED, need, program
from tools.models_for_tests import CACHE, models_folder

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def names(self):
        return [event["person"] for event in self.records if event["type"] == "identified"]

    def assert_refused(self, *words):
        """One line that names the file and the cause, and a failing status."""
        assert self.status == 1
        assert len(self.err.splitlines()) == 1, self.err
        for word in words:
            assert str(word) in self.err


@pytest.fixture(scope="session")
def choice():
    return ModelChoice(device="cpu", models_dir=models_folder(), cache_dir=CACHE)


@pytest.fixture(scope="session")
def models(choice):
    return load_models(choice)


@pytest.fixture(scope="session")
def data():
    need("data", present=(SHARED / "data").is_dir(), how=f"the data sets are not in {SHARED}")
    return SHARED / "data"


@pytest.fixture
def look_at(models):
    def look(path):
        analyser = models.analyser
        return analyser.looks([analyser.sightings(read_photo(path))[0].face])[0]

    return look


@pytest.fixture
def hopper(look_at):
    return look_at(portraits.HOPPER)


@pytest.fixture
def collins(look_at):
    return look_at(portraits.COLLINS)


@pytest.fixture(autouse=True)
def gallery(choice, tmp_path, monkeypatch):
    """Gives each test settings of its own, and returns its gallery's folder."""
    for name in [name for name in os.environ if name.startswith("SIDELONG_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SIDELONG_GALLERY", str(tmp_path / "gallery"))
    monkeypatch.setenv("SIDELONG_MODELS_DIR", str(choice.models_dir))
    monkeypatch.setenv("SIDELONG_CACHE_DIR", str(choice.cache_dir))
    monkeypatch.setenv("SIDELONG_CONFIG", os.devnull)  # Not the one in /etc.
    yield tmp_path / "gallery"
    structlog.reset_defaults()


@pytest.fixture
def sidelong(monkeypatch, capsys):
    """Runs the command line in this process."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["sidelong", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Result(stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def spawn():
    """Starts the command line in a process of its own."""
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", "sidelong_daemon", *map(str, arguments)]
        started.append(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def redis_server(tmp_path):
    program("redis-server")
    with RedisServer(tmp_path) as server:
        yield server


@pytest.fixture
def rtsp_server(tmp_path):
    program("mediamtx")
    with RtspServer(tmp_path) as server:
        yield server
