"""The hub here is a small server on loopback."""

import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from sidelong_faces.model_files import SFACE, YUNET, sha256_of


@pytest.fixture
def from_hub(spawn, monkeypatch, tmp_path):
    def run(port):
        monkeypatch.delenv("SIDELONG_MODELS_DIR", raising=False)
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        monkeypatch.setenv("SIDELONG_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        process = spawn("models")
        return (*process.communicate(timeout=120), process.returncode)

    return run


def test_models_come_from_the_hub_once(choice, from_hub):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.file = choice.models_dir / Path(self.path).name
            self.send_response(200)
            self.send_header("Content-Length", self.file.stat().st_size)
            self.send_header("ETag", sha256_of(self.file))
            self.send_header("X-Repo-Commit", "1" * 40)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.file.read_bytes())

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        out, err, status = from_hub(hub.server_port)
        hub.shutdown()
    assert status == 0, err
    assert YUNET.name in out
    assert from_hub(hub.server_port)[2] == 0  # With the hub gone.


def test_a_silent_hub_is_given_up_with_a_remedy(from_hub):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        _, err, status = from_hub(silent.getsockname()[1])
    assert status == 1
    assert len(err.splitlines()) == 1
    assert all(word in err for word in (YUNET.name, SFACE.name, "SIDELONG_MODELS_DIR"))


def test_a_missing_or_wrong_file_is_named(choice, sidelong, tmp_path):
    shutil.copy(choice.models_dir / YUNET.name, tmp_path)
    sidelong("models", "--models-dir", tmp_path).assert_refused(SFACE.name, "missing")
    shutil.copy(choice.models_dir / YUNET.name, tmp_path / SFACE.name)
    sidelong("models", "--models-dir", tmp_path).assert_refused(
        SFACE.name, "not the published model"
    )
