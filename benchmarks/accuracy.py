"""The figures of docs/accuracy.md. Each person is scored with weights that never saw them."""

import argparse
import json
import threading
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from benchmarks import false_names
from sidelong_daemon.cli.enrolling import entries_in
from sidelong_daemon.cli.output import say_table
from sidelong_daemon.delivery.sinks import ListSink
from sidelong_daemon.engine import open_engine
from sidelong_daemon.passage_scores import read_truth, score_passages
from sidelong_daemon.settings import Settings
from sidelong_daemon.video.source import Source
from sidelong_faces.models import load_models
from sidelong_gallery.evaluation import report, runner
from sidelong_gallery.evaluation.ablations import DEFAULT
from sidelong_gallery.evaluation.dataset import HALVES, Dataset, Photo
from sidelong_gallery.evaluation.embedding import face_of, looks_of
from sidelong_gallery.evaluation.layouts import read_dataset
from sidelong_gallery.evaluation.trials import Looks, Method
from sidelong_gallery.store import Store
from training import datasets

_ABLATION_GALLERIES = 2
_LEVEL_TILT_DEGREES = 30


class Benchmark:
    """Photos are embedded once, for all the sections that need them."""

    def __init__(self, data: Path, weights: Path, models_dir: Path | None) -> None:
        self._data = data
        self._settings = [
            Settings(models_dir=models_dir, weights_dir=weights / f"without-{half}")
            for half in HALVES
        ]
        self._methods = [
            Method.configured(Store(None), load_models(each.model_choice), each.false_name_rate)
            for each in self._settings
        ]
        self._cfp, self._lfw = (read_dataset(data / name) for name in ("cfp", "lfw"))
        self._looks = cache(self._embedded)

    def protocols(self) -> None:
        """CFP and LFW. Nothing was fitted on LFW, so one set of weights serves all of it."""
        _print(self._cfp, runner.evaluate(self._cfp, self._cfp_halves()))
        _print(
            self._lfw, runner.evaluate(self._lfw, [(self._methods[0], self._looks("lfw", 0))] * 2)
        )

    def ablations(self) -> None:
        """On CFP-FP, and on 1:N with the first two frontal photos."""
        dataset = replace(
            self._cfp,
            pair_protocols={"CFP-FP": self._cfp.pair_protocols["CFP-FP"]},
            galleries=self._cfp.galleries[:_ABLATION_GALLERIES],
        )
        results = runner.evaluate(dataset, self._cfp_halves(), with_ablations=True)
        unrefined = [
            (method, self._embedded("cfp", half, refined=False))
            for half, method in enumerate(self._methods)
        ]
        results["the detector's landmarks"] = runner.evaluate(dataset, unrefined)[DEFAULT]
        _print(dataset, results)

    def false_names(self) -> None:
        """Strangers against galleries of several sizes."""
        cfp_looks = [looks for _, looks in self._cfp_halves()]
        false_names.report(self._methods, self._lfw, self._looks("lfw", 0), self._cfp, cfp_looks)

    def yaw(self) -> None:
        """On Pointing'04's true angles."""
        readings = []
        for photo in datasets.pointing(self._data):
            if photo.true_pose and abs(photo.true_pose.pitch_degrees) <= _LEVEL_TILT_DEGREES:
                analyser = self._methods[photo.half].models.analyser
                if face := face_of(Photo(photo.path, photo.person, photo.half), analyser):
                    readings.append((photo.true_pose.yaw_degrees, face.pose.yaw_degrees))
        true, read = np.array(readings).T
        print(f"mean yaw error {np.abs(true - read).mean():.1f}° over {len(true)} photos")
        for angle in (45, 60, 75, 90):
            print(f"{angle}° reads as {np.abs(read[np.abs(true) == angle]).mean():.0f}°")

    def passages(self) -> None:
        """Each clip is run with both sets. A passage counts where its person is unseen."""
        photos = datasets.cfp(self._data) + datasets.pointing(self._data)
        half_of = {photo.person: photo.half for photo in photos}
        for clip, rate in (("pointing", 0.001), ("cfp", 0.001), ("cfp", 0.01)):
            folder, named, false, repeats = self._data / "passages" / clip, 0, [], []
            truth = read_truth(folder)
            for half, settings in enumerate(self._settings):
                sink = _run(settings.model_copy(update={"false_name_rate": rate}), folder)
                unseen = [
                    passage
                    for passage in truth
                    if passage.person and half_of[passage.person] == half
                ]
                named += score_passages(unseen, sink.events).named
                false.append(score_passages(truth, sink.events).false_names)
                repeats.append(score_passages(truth, sink.events).repeats)
            print(
                json.dumps(
                    {
                        "clip": clip,
                        "rate": rate,
                        "named": named,
                        "false_names": false,
                        "repeats": repeats,
                    }
                )
            )

    def _cfp_halves(self) -> list[tuple[Method, Looks]]:
        return [(method, self._looks("cfp", half)) for half, method in enumerate(self._methods)]

    def _embedded(self, name: str, half: int, *, refined: bool = True) -> Looks:
        photos = (self._cfp if name == "cfp" else self._lfw).photos
        return dict(
            enumerate(looks_of(photos, self._methods[half].models.analyser, refined=refined))
        )


def _run(settings: Settings, folder: Path) -> ListSink:
    sink = ListSink()
    with open_engine(settings, throwaway_gallery=True) as engine:
        list(engine.enroller().enrol(entries_in([folder / "people"])[0]))
        with engine.pipeline([Source.at(str(folder / "clip.mp4"))], sink) as pipeline:
            pipeline.run(threading.Event())
    return sink


def _print(dataset: Dataset, results: dict[str, runner.Trials]) -> None:
    say_table(report.HEADINGS, [row.cells() for row in report.rows_of(dataset.name, results)])


def main() -> None:
    """Run the sections that are asked for, or all."""
    sections = ["passages", "yaw", "protocols", "false_names", "ablations"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds cfp/, lfw/, pointing04/ and passages/")
    parser.add_argument("weights", type=Path, help="the folder that `python -m training` wrote")
    parser.add_argument("--models-dir", type=Path)
    parser.add_argument("--sections", nargs="+", choices=sections, default=sections)
    arguments = parser.parse_args()
    cv2.setNumThreads(0)
    benchmark = Benchmark(arguments.data, arguments.weights, arguments.models_dir)
    for section in arguments.sections:
        print(f"\n== {section}", flush=True)
        getattr(benchmark, section)()


if __name__ == "__main__":
    main()
