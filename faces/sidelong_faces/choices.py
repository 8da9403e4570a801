"""Which models to use and where they are kept. It imports no vision library."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path

Device = Literal["auto", "cpu", "cuda"]
AnimatorName = Literal["geometric", "liveportrait", "none"]
RecogniserName = Literal["sface", "adaface-ir18", "adaface-ir50", "adaface-ir101", "file"]


def default_cache_dir() -> Path:
    """The user's own cache folder."""
    return user_cache_path("sidelong")


@dataclass(frozen=True)
class ModelChoice:
    """Everything that decides what a picture is turned into."""

    recogniser: RecogniserName = "sface"
    recogniser_file: Path | None = None
    """With the recogniser `file`: an ArcFace-style ONNX model, or an AdaFace checkpoint."""
    animator: AnimatorName = "geometric"
    animator_dir: Path | None = None
    """LivePortrait checkpoints of the user's own, in place of the published ones."""
    device: Device = "auto"
    models_dir: Path | None = None
    """Holds the publishers' files. Without it they come from the hub."""
    weights_dir: Path | None = None
    """Replaces the weights that Sidelong ships, for scoring people whom those have seen."""
    cache_dir: Path = field(default_factory=default_cache_dir)

    @property
    def own_weights(self) -> Path:
        """The folder of the refiner, PTFRM and calibration files."""
        return self.weights_dir or Path(__file__).with_name("weights")
