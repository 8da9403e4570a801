"""Makes the shipped weights, and two sets that have each seen only half of the people."""

import argparse
from dataclasses import replace
from pathlib import Path

import torch
from safetensors.torch import save

from sidelong_faces.choices import ModelChoice
from sidelong_faces.detection import Detection
from sidelong_faces.model_files import YUNET, obtain
from sidelong_faces.models import Models, load_models
from sidelong_faces.pictures import RgbPicture
from sidelong_gallery.fitting.calibration import fit_calibration
from sidelong_gallery.fitting.ptfrm import fit_ptfrm
from sidelong_gallery.fitting.samples import Samples
from training import datasets, refiner
from training.labels import Example, labelled

SETS = {"without-0": 0, "without-1": 1, "all": None}
"""Each set's folder, and the half that it leaves out."""


def main() -> None:
    """A refiner that is in its folder already is kept, so a run can be resumed or split."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds cfp/ and pointing04/")
    parser.add_argument("teacher", type=Path, help="yunet_n_dynamic.onnx")
    parser.add_argument("out", type=Path)
    parser.add_argument("--models-dir", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    choice = ModelChoice(animator="none", device="cpu", models_dir=arguments.models_dir)
    arguments.out.mkdir(parents=True, exist_ok=True)
    photos = datasets.cfp(arguments.data) + datasets.pointing(arguments.data)
    detector = load_models(choice).analyser.detector
    examples = labelled(photos, detector, arguments.teacher, arguments.out / "labels.npy")
    for name in arguments.sets:
        folder = arguments.out / name
        folder.mkdir(exist_ok=True)
        seen = [example for example in examples if example.photo.half != SETS[name]]
        if not (weights := folder / "refiner.safetensors").exists():
            state = refiner.train(seen, obtain(choice)[YUNET]).state_dict()
            weights.write_bytes(save({key: tensor.contiguous() for key, tensor in state.items()}))
        _fit_tuning(seen, load_models(replace(choice, weights_dir=folder)), folder)
        print(f"wrote {folder}")


def _fit_tuning(examples: list[Example], models: Models, folder: Path) -> None:
    """On CFP alone: the few people of Pointing'04 would teach a room, not a population."""
    analyser = models.analyser
    cfp = [example for example in examples if example.photo.kind != "pointing"]
    found = [(RgbPicture(each.pixels), Detection(each.box, each.landmarks, 1.0)) for each in cfp]
    faces = [sighting.face for sighting in analyser.refiner.refine(found)]
    samples = Samples.of(
        [analyser.recogniser.embed(face.aligned()[None])[0] for face in faces],
        [face.pose for face in faces],
        [example.photo.person for example in cfp],
    )
    ptfrm = fit_ptfrm(samples)
    files = {"ptfrm": ptfrm.to_bytes(), "calibration": fit_calibration(samples, ptfrm).to_bytes()}
    for kind, contents in files.items():
        (folder / f"{kind}-{analyser.recogniser.name}.safetensors").write_bytes(contents)


if __name__ == "__main__":
    main()
