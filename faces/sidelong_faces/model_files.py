"""The publishers' model files: where they come from, and the check that they are the right ones."""

import hashlib
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from threading import Thread

from sidelong_faces.choices import ModelChoice
from sidelong_faces.errors import ModelError

_HUB_PATIENCE_SECONDS = 5


@dataclass(frozen=True)
class ModelFile:
    """One published file, pinned by its content."""

    repository: str
    path_in_repository: str
    sha256: str
    licence: str

    @property
    def name(self) -> str:
        """What the file is called in a models folder."""
        return Path(self.path_in_repository).name

    @property
    def url(self) -> str:
        """Where a person can download it."""
        return f"https://huggingface.co/{self.repository}/resolve/main/{self.path_in_repository}"

    def check(self, path: Path) -> Path:
        """`path`, provided that it holds this file."""
        try:
            with path.open("rb") as file:
                found = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise ModelError(f"{path}: {error.strerror}") from error
        if found != self.sha256:
            raise ModelError(
                f"{path}: not the published model (its SHA-256 starts {found[:12]}, "
                f"not {self.sha256[:12]}); replace it with {self.url}"
            )
        return path


YUNET = ModelFile(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
    "MIT",
)
SFACE = ModelFile(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    "Apache-2.0",
)


def needed_by(choice: ModelChoice) -> list[ModelFile]:
    """The published files behind a choice of models."""
    return [YUNET, SFACE]


def obtain(choice: ModelChoice) -> dict[ModelFile, Path]:
    """Checked paths of the files: from the models folder alone if there is one, else from the hub."""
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
    return f"download {' and '.join(file.url for file in missing)} {destination}"


def _download(file: ModelFile, folder: Path) -> None:
    import huggingface_hub as hub

    hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    hub.utils.logging.set_verbosity_error()
    url = hub.hf_hub_url(file.repository, file.path_in_repository)
    reachable: Future[object] = Future()

    def probe() -> None:
        try:
            reachable.set_result(hub.get_hf_file_metadata(url, timeout=_HUB_PATIENCE_SECONDS))
        except Exception as error:
            reachable.set_exception(error)

    # The client retries for minutes, and no time-out of its own covers a silent name server.
    Thread(target=probe, name="hub probe", daemon=True).start()
    reachable.result(_HUB_PATIENCE_SECONDS)
    hub.hf_hub_download(file.repository, file.path_in_repository, local_dir=folder)
