"""Fetches, checks and loads the chosen models, once, before any picture is looked at."""

import hashlib
from dataclasses import dataclass

from sidelong_faces.analyser import Analyser
from sidelong_faces.animators import GeometricAnimator
from sidelong_faces.choices import ModelChoice
from sidelong_faces.detection import Detector
from sidelong_faces.errors import ModelError
from sidelong_faces.model_files import SFACE, YUNET, obtain
from sidelong_faces.ptfrm import Ptfrm
from sidelong_faces.recognition import load_sface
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


def load_models(choice: ModelChoice) -> Models:
    """Raises `ModelError` if a file is missing or wrong, or the device cannot run it."""
    paths = obtain(choice)
    refiner = choice.own_weights / "refiner.safetensors"
    if not refiner.is_file():
        raise ModelError(f"{refiner}: missing; unset weights_dir to use Sidelong's own weights")
    runtime = open_runtime(choice.device, choice.cache_dir / "compiled")
    analyser = Analyser(
        Detector(paths[YUNET], runtime),
        Refiner(refiner, runtime),
        load_sface(paths[SFACE], runtime),
    )
    studio = None if choice.animator == "none" else Studio(GeometricAnimator(), analyser.recogniser)
    alignment = f"refiner-{hashlib.sha256(refiner.read_bytes()).hexdigest()[:8]}"
    return Models(choice, runtime.description, alignment, analyser, studio)
