"""What `sidelong train` does: fit, validate on other people, and install."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from safetensors.torch import save

from sidelong_faces.models import Models, load_models
from sidelong_faces.progress import Progress
from sidelong_faces.ptfrm import Ptfrm
from sidelong_gallery.errors import DataError
from sidelong_gallery.evaluation.dataset import Photo
from sidelong_gallery.fitting.calibration import FEWEST_PEOPLE, fit_calibration
from sidelong_gallery.fitting.material import Material
from sidelong_gallery.fitting.ptfrm import STEPS, Backbone, fit_ptfrm
from sidelong_gallery.fitting.samples import Samples
from sidelong_gallery.reembedding import reembed_all
from sidelong_gallery.store import Store
from sidelong_gallery.tuning import Tuning, install_tuning

_ONE_HELD_OUT_IN = 4
_FEWEST_MATCHED_PAIRS = 50
_MOST_VALIDATION_PHOTOS = 5000
_STRICTNESS = np.geomspace(1e-2, 1e-4, 9)


@dataclass(frozen=True)
class TrainingOptions:
    """The choices that `sidelong train` offers."""

    yaw_only: bool = False
    backbone: bool = False
    steps: int = STEPS


@dataclass(frozen=True)
class Trained:
    """New weights, and the share of held-out matched pairs that pass with them and without."""

    tuning: Tuning
    last_layers: bytes | None
    photos: int
    held_out_people: int
    percent_with: float
    percent_without: float

    @property
    def is_worse(self) -> bool:
        """Whether no weights at all did better."""
        return self.percent_with < self.percent_without


def train(
    photos: list[Photo], models: Models, options: TrainingOptions, work: Path, progress: Progress
) -> Trained:
    """An interrupted run leaves its progress in the folder `work`, and the same call resumes it."""
    build = models.analyser.recogniser.build
    if options.backbone and build is None:
        raise DataError("the layers of an ONNX recogniser cannot be trained; leave out --backbone")
    module = build() if build and options.backbone else None
    material = Material(photos, models, work, options, module)
    samples = material.samples(progress)
    held = samples.folds(_ONE_HELD_OUT_IN) == 0
    if shortage := _shortage(samples, samples[held]):
        material.discard()
        raise DataError(shortage)

    backbone = Backbone(module.last_layers(), material.features, material.rows) if module else None
    ptfrm = fit_ptfrm(
        samples[~held],
        yaw_only=options.yaw_only,
        steps=options.steps,
        backbone=replace(backbone, rows=backbone.rows[~held]) if backbone else None,
        checkpoint=work / "checkpoint.pt",
        progress=progress,
    )
    changed = replace(samples, embeddings=backbone.embed_all()) if backbone else samples
    material.discard()
    none = Ptfrm.identity(models.analyser.recogniser.dimensions)
    return Trained(
        Tuning(ptfrm, fit_calibration(changed, ptfrm)),
        save(backbone.last_layers.state_dict()) if backbone else None,
        len(samples),
        samples[held].people_count,
        percent_with=_percent_passing(
            changed[held], Tuning(ptfrm, fit_calibration(changed[~held], ptfrm))
        ),
        percent_without=_percent_passing(
            samples[held], Tuning(none, fit_calibration(samples[~held], none))
        ),
    )


def install(trained: Trained, store: Store, models: Models) -> None:
    """All at once. New last layers make a new recogniser, so the gallery is embedded again."""
    recogniser = models.analyser.recogniser
    if trained.last_layers:
        retrained = {recogniser.published_name: trained.last_layers}
        recogniser = load_models(
            replace(models.choice, animator="none"), retrained
        ).analyser.recogniser
    with store.transaction():
        if trained.last_layers:
            store.fitted.install_last_layers(recogniser.published_name, trained.last_layers)
            reembed_all(store, recogniser)
        install_tuning(store, recogniser.name, trained.tuning)


def _shortage(samples: Samples, held: Samples) -> str | None:
    needed = -(-FEWEST_PEOPLE * _ONE_HELD_OUT_IN // (_ONE_HELD_OUT_IN - 1))
    if samples.people_count < needed:
        return f"training needs usable photos of {needed} people, and found {samples.people_count}"
    counts = np.bincount(held.people)
    if (counts * (counts - 1) // 2).sum() < _FEWEST_MATCHED_PAIRS:
        return "too few people have several photos; give each three or more, at different poses"
    return None


def _percent_passing(held: Samples, tuning: Tuning) -> float:
    """Averaged over thresholds that pass from one stranger in 100 to one in 10,000."""
    held = held[np.arange(min(len(held), _MOST_VALIDATION_PHOTOS))]
    points = tuning.points(tuning.ptfrm.vectors(held.embeddings, held.angles), held.poses)
    deviations = tuning.calibration.deviations(points, points)
    matched = deviations[np.triu(held.people[:, None] == held.people, 1)]
    thresholds = np.quantile(deviations[held.people[:, None] < held.people], 1 - _STRICTNESS)
    return 100 * float(np.mean(matched[:, None] > thresholds))
