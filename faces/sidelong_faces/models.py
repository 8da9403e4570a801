"""Fetches, checks and loads the chosen models, once, before any picture is looked at."""

from dataclasses import dataclass
from pathlib import Path

from sidelong_faces.analyser import Analyser
from sidelong_faces.animators import Animator, GeometricAnimator
from sidelong_faces.choices import ModelChoice
from sidelong_faces.detection import Detector
from sidelong_faces.errors import ModelError
from sidelong_faces.model_files import (
    LIVEPORTRAIT,
    RECOGNISERS,
    YUNET,
    ModelFile,
    obtain,
    sha256_of,
)
from sidelong_faces.ptfrm import Ptfrm
from sidelong_faces.recognition import LastLayers, load_recogniser
from sidelong_faces.refinement import Refiner
from sidelong_faces.runtime import open_runtime
from sidelong_faces.views import Studio


@dataclass(frozen=True)
class Models:
    """The networks, ready to run."""

    choice: ModelChoice
    device: str
    """The device really in use."""
    alignment: str
    """Names the refiner's weights, which decide how faces are cropped."""
    analyser: Analyser
    studio: Studio | None

    def shipped(self, kind: str) -> bytes | None:
        """The file of this kind that was fitted to the recogniser, if there is one."""
        path = self.choice.own_weights / f"{kind}-{self.analyser.recogniser.name}.safetensors"
        return path.read_bytes() if path.exists() else None

    def ptfrm(self) -> Ptfrm:
        """The shipped PTFRM, or the identity for a recogniser that has none."""
        data = self.shipped("ptfrm")
        return (
            Ptfrm.from_bytes(data) if data else Ptfrm.identity(self.analyser.recogniser.dimensions)
        )


def load_models(choice: ModelChoice, last_layers: LastLayers | None = None) -> Models:
    """Raises `ModelError` if a file is missing or wrong, or the device cannot run it."""
    if (choice.recogniser == "file") != bool(choice.recogniser_file):
        raise ModelError('recogniser = "file" and recogniser_file go together; set both or neither')
    paths = obtain(choice)
    refiner = choice.own_weights / "refiner.safetensors"
    alignment = f"refiner-{sha256_of(refiner)[:12]}"
    runtime = open_runtime(choice.device, choice.cache_dir / "compiled")
    recogniser = choice.recogniser_file or paths[RECOGNISERS[choice.recogniser]]
    analyser = Analyser(
        Detector(paths[YUNET], runtime),
        Refiner(refiner, runtime),
        load_recogniser(recogniser, runtime, last_layers or {}),
    )
    animator = _animator(choice, paths, analyser, runtime.torch_device)
    studio = Studio(animator, analyser.recogniser) if animator else None
    return Models(choice, runtime.description, alignment, analyser, studio)


def _animator(
    choice: ModelChoice, paths: dict[ModelFile, Path], analyser: Analyser, device: str
) -> Animator | None:
    if choice.animator == "liveportrait":
        from sidelong_faces.animators.liveportrait import LivePortraitAnimator

        folder = choice.animator_dir
        checkpoints = [folder / file.name if folder else paths[file] for file in LIVEPORTRAIT]
        return LivePortraitAnimator(checkpoints, analyser, device)
    return GeometricAnimator() if choice.animator == "geometric" else None
