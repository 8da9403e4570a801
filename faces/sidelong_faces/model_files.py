"""The publishers' model files: where they come from, and the check that they are the right ones."""

import hashlib
import logging
import os
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from threading import Thread

from sidelong_faces.choices import ModelChoice
from sidelong_faces.errors import ModelError

_HUB_PATIENCE_SECONDS = 5


@dataclass(frozen=True)
class ModelFile:
    """One published file, pinned by its content or else by its repository's revision."""

    repository: str
    path_in_repository: str
    licence: str
    sha256: str | None = None
    revision: str = "main"

    @property
    def name(self) -> str:
        """What the file is called in a models folder. A hub's generic name would not be unique."""
        name = Path(self.path_in_repository).name
        return f"{Path(self.repository).name}.safetensors" if name == "model.safetensors" else name

    @property
    def download(self) -> str:
        """Where a person can download it, and under which name to keep it."""
        url = f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{self.path_in_repository}"
        return url if url.endswith(self.name) else f"{url} (as {self.name})"

    def check(self, path: Path) -> Path:
        """`path`, provided that it holds this file."""
        if self.sha256 and (found := sha256_of(path)) != self.sha256:
            raise ModelError(
                f"{path}: not the published model (its SHA-256 starts {found[:12]}, "
                f"not {self.sha256[:12]}); replace it with {self.download}"
            )
        return path


def sha256_of(path: Path) -> str:
    """Raises `ModelError` if the file cannot be read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from error


YUNET = ModelFile(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar_int8bq.onnx",
    "MIT",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
)
SFACE = ModelFile(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "Apache-2.0",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)
_ADAFACE = "model.safetensors", "non-commercial research only"
RECOGNISERS = {
    "sface": SFACE,
    "adaface-ir18": ModelFile(
        "minchul/cvlface_adaface_ir18_webface4m",
        *_ADAFACE,
        revision="0dd53f188fa27968b0a1326970ebf4aeb37ce2ca",
    ),
    "adaface-ir50": ModelFile(
        "minchul/cvlface_adaface_ir50_webface4m",
        *_ADAFACE,
        revision="60a65befbcf7e19284c4f3ac730f56867ed29594",
    ),
    "adaface-ir101": ModelFile(
        "minchul/cvlface_adaface_ir101_webface12m",
        *_ADAFACE,
        "2ea535a43877bd3de8091903935c783ce335be66a9f8917fae9a7a18ae4bbf56",
        "54f602a0737bd1ee4a4e7e9fd089a485f397fefd",
    ),
}
LIVEPORTRAIT = [
    ModelFile(
        "KlingTeam/LivePortrait",
        f"liveportrait/base_models/{network}.pth",
        "MIT",
        sha256,
        "82a4fa6735ca58432b6ce39301b4b9ee066dea47",
    )
    for network, sha256 in {
        "appearance_feature_extractor": (
            "5279bb8654293dbdf327030b397f107237dd9212fb11dd75b83dfb635211ceb5"
        ),
        "motion_extractor": "251e6a94ad667a1d0c69526d292677165110ef7f0cf0f6d199f0e414e8aa0ca5",
        "warping_module": "2f61a6f265fe344f14132364859a78bdbbc2068577170693da57fb96d636e282",
        "spade_generator": "4780afc7909a9f84e24c01d73b31a555ef651521a1fe3b2429bd04534d992aee",
    }.items()
]


def needed_by(choice: ModelChoice) -> list[ModelFile]:
    """The published files behind a choice of models."""
    recogniser = [] if choice.recogniser == "file" else [RECOGNISERS[choice.recogniser]]
    animator = LIVEPORTRAIT if choice.animator == "liveportrait" and not choice.animator_dir else []
    return [YUNET, *recogniser, *animator]


def obtain(choice: ModelChoice) -> dict[ModelFile, Path]:
    """Checked paths: from the models folder alone if there is one, else from the hub."""
    files, folder, cache = needed_by(choice), choice.models_dir, choice.cache_dir / "models"
    if folder is not None:
        if missing := [file for file in files if not (folder / file.name).exists()]:
            raise ModelError(f"{folder}: model files are missing; {_remedy(missing, 'there')}")
        return {file: file.check(folder / file.name) for file in files}

    paths = {file: cache / file.repository / file.path_in_repository for file in files}
    missing = [file for file, path in paths.items() if not path.exists()]
    try:
        for file in missing:
            _download(file, cache / file.repository)
    except Exception as error:  # The hub's client raises its own errors and its HTTP library's.
        remedy = _remedy(missing, "into a folder and set SIDELONG_MODELS_DIR to it")
        raise ModelError(f"the model hub failed ({type(error).__name__}); {remedy}") from error
    return {file: file.check(path) for file, path in paths.items()}


def _remedy(missing: list[ModelFile], destination: str) -> str:
    return f"download {' and '.join(file.download for file in missing)} {destination}"


def _download(file: ModelFile, folder: Path) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import huggingface_hub as hub

    hub.logging.set_verbosity(logging.ERROR)
    url = hub.hf_hub_url(file.repository, file.path_in_repository, revision=file.revision)
    reachable: Future[object] = Future()

    def probe() -> None:
        try:
            reachable.set_result(hub.get_hf_file_metadata(url, timeout=_HUB_PATIENCE_SECONDS))
        except Exception as error:  # noqa: BLE001 - The waiting thread raises it.
            reachable.set_exception(error)

    # The client retries for minutes, and no time-out of its own covers a silent name server.
    Thread(target=probe, name="hub probe", daemon=True).start()
    reachable.result(_HUB_PATIENCE_SECONDS)
    hub.hf_hub_download(
        file.repository, file.path_in_repository, revision=file.revision, local_dir=folder
    )
