from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidelong_daemon.addresses import with_encoded_credentials, without_secrets
from sidelong_daemon.configuration import load_settings
from tools.models_for_tests import ROOT


@pytest.fixture
def config(tmp_path):
    def written(text, encoding="utf-8"):
        (tmp_path / "sidelong.toml").write_bytes(text.encode(encoding))
        return tmp_path / "sidelong.toml"

    return written


def test_flags_beat_the_environment_which_beats_the_file(config, monkeypatch):
    path = config(
        'node = "file"\nmin_face_pixels = 50\nfalse_name_rate = 0.1\n[redis]\nstream_length = 500'
    )
    monkeypatch.setenv("SIDELONG_MIN_FACE_PIXELS", "60")
    monkeypatch.setenv("SIDELONG_FALSE_NAME_RATE", "0.02")
    monkeypatch.setenv("SIDELONG_REDIS_URL", "redis://box")
    settings = load_settings(path, {"false_name_rate": 0.003})
    assert (settings.node, settings.min_face_pixels, settings.false_name_rate) == (
        "file",
        60,
        0.003,
    )
    assert (settings.redis.url.get_secret_value(), settings.redis.stream_length) == (
        "redis://box",
        500,
    )


def test_a_file_from_windows_reads_alike_and_its_paths_start_beside_it(config, monkeypatch):
    monkeypatch.delenv("SIDELONG_GALLERY")
    path = config(
        'gallery = "people"\r\nweights_dir = "~/weights"\r\nnode = "Tür"\r\n', "utf-8-sig"
    )
    settings = load_settings(path, {})
    assert (settings.gallery, settings.weights_dir, settings.node) == (
        path.parent / "people",
        Path.home() / "weights",
        "Tür",
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("false_name_rat = 0.1", "did you mean 'false_name_rate'"),
        ("false_name_rate = 5", "false_name_rate"),
        ("false_name_rate = nan", "false_name_rate"),
        ('device = "GPU"', "'cuda'"),
        ('[redis]\ndevice = "cpu"', "move it above"),
        ('redis = "redis://:hunter2@box"', "must be a table"),
        ('[[cameras]]\nurl = "rtsp://a:hunter2@box"', "cameras.1.name"),
        ("node = front", "line 1"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("#" * 1_000_001, "limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_in_the_file_is_named(text, cause, config, sidelong):
    result = sidelong("people", "--config", config(text))
    result.assert_refused("sidelong.toml", cause)
    assert "hunter2" not in result.err


def test_a_file_that_is_missing_or_not_utf8_is_named(config, sidelong, tmp_path):
    sidelong("--config", tmp_path / "none.toml", "people").assert_refused(
        "none.toml", "No such file"
    )
    sidelong("people", "--config", config('node = "a"', "utf-16")).assert_refused(
        "sidelong.toml", "UTF-8"
    )


def test_a_mistyped_variable_is_named(sidelong, monkeypatch):
    monkeypatch.setenv("SIDELONG_SERVICE_HOST", "set by Kubernetes")
    assert sidelong("people").status == 0
    monkeypatch.setenv("SIDELONG_MODEL_DIR", "models")
    sidelong("people").assert_refused("SIDELONG_MODEL_DIR", "SIDELONG_MODELS_DIR")


@pytest.mark.parametrize("example", ["cpu", "gpu"])
def test_the_examples_load(example):
    assert len(load_settings(ROOT / f"config/{example}.toml", {}).cameras) == 1


@given(st.text("@#/:!?&= %é", max_size=8), st.sampled_from(["rtsp://", "rtsp:/", "rtps://", ""]))
def test_no_password_shows_even_in_a_mistyped_url(awkward, scheme):
    shown = without_secrets(f"{scheme}admin:SECRET{awkward}SECRET@camera/stream?token=SECRET")
    assert "SECRET" not in shown
    assert "camera/stream" in shown


@pytest.mark.parametrize("typed", ["p@ss#w/rd:!", "p%40ss%23w%2Frd%3A%21"])
def test_a_password_is_encoded_once(typed):
    assert (
        with_encoded_credentials(f"rtsp://a:{typed}@camera/x")
        == "rtsp://a:p%40ss%23w%2Frd%3A%21@camera/x"
    )
