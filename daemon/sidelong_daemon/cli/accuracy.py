"""The commands that measure accuracy and fit Sidelong to a site."""

import json
import threading
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sidelong_daemon.cli.enrolling import enrolled, entries_in
from sidelong_daemon.cli.options import Json, settings_for
from sidelong_daemon.cli.output import counted, say, say_json, say_table, tell, tracked
from sidelong_daemon.erasure import FITTING_FOLDER
from sidelong_gallery.errors import DataError

if TYPE_CHECKING:
    from sidelong_daemon.engine import Engine

PeopleFolder = Annotated[
    Path, typer.Argument(metavar="DIR", help="Holds a folder of photos for each person.")
]


def evaluate(
    context: typer.Context,
    path: Annotated[
        Path,
        typer.Argument(metavar="PATH", help="A data set, a .bin pack or a passage clip's folder."),
    ],
    *,
    ablations: Annotated[
        bool, typer.Option("--ablations", help="Also run the papers' variants.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write report.json and plots here.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Measure accuracy on CFP, LFW, CPLFW, CALFW, AgeDB, a folder per person, or passages."""
    settings = settings_for(context)

    from sidelong_daemon.engine import open_engine
    from sidelong_daemon.passage_scores import TRUTH_FILE

    if out:
        try:
            out.mkdir(parents=True, exist_ok=True)
            (out / "report.json").touch()
        except OSError as error:
            raise DataError(f"{out}: {error.strerror}") from error
    with open_engine(settings, throwaway_gallery=True) as engine:
        if not (path / TRUTH_FILE).exists():
            records = _evaluate_photos(engine, path, out, ablations=ablations, quiet=as_json)
        elif ablations:
            raise DataError(f"{path}: --ablations is for photos, and this is a passage clip")
        else:
            records = _evaluate_passages(engine, path, quiet=as_json)
    if as_json:
        for record in records:
            say_json(record)
    if out:
        (out / "report.json").write_text(json.dumps(records, indent=1))


def train(
    context: typer.Context,
    folder: PeopleFolder,
    *,
    yaw_only: Annotated[bool, typer.Option("--yaw-only", help="Class poses by yaw alone.")] = False,
    backbone: Annotated[
        bool, typer.Option("--backbone", help="Train the recogniser's last layers too.")
    ] = False,
    steps: Annotated[int, typer.Option(min=1, max=1_000_000, help="Batches of 256 photos.")] = 600,
    install: Annotated[
        bool, typer.Option(help="Put the weights into the gallery if they help.")
    ] = True,
) -> None:
    """Fit PTFRM to the recogniser. Run it again to resume; `sidelong untrain` undoes it."""
    settings = settings_for(context)

    from sidelong_daemon.engine import open_engine
    from sidelong_gallery.evaluation.layouts import people_folder
    from sidelong_gallery.fitting import training

    photos, options = (
        people_folder(folder).photos,
        training.TrainingOptions(yaw_only, backbone, steps),
    )
    with open_engine(settings) as engine:
        engine.store.check_recogniser(engine.models.analyser.recogniser.name)
        trained = training.train(
            photos, engine.models, options, settings.gallery / FITTING_FOLDER, tracked
        )
        say(
            f"Used {trained.photos:,} of {counted(len(photos), 'photo')}. Of the matched pairs of "
            f"{trained.held_out_people} held-out people, {trained.percent_with:.2f}% pass with new "
            f"weights and {trained.percent_without:.2f}% with none."
        )
        if trained.is_worse:
            raise DataError(f"{folder}: the weights do worse than none, so they were not installed")
        if install:
            training.install(trained, engine.store, engine.models)
            say(f"Installed in {settings.gallery}, with a new calibration")


def calibrate(context: typer.Context, folder: PeopleFolder) -> None:
    """Measure how alike strangers are at this site, so that the false-name rate holds there."""
    settings = settings_for(context)

    from sidelong_daemon.engine import open_engine
    from sidelong_gallery.evaluation.layouts import people_folder
    from sidelong_gallery.fitting.calibration import fit_calibration
    from sidelong_gallery.fitting.material import Material
    from sidelong_gallery.tuning import Tuning, install_tuning, load_tuning

    photos = people_folder(folder).photos
    with open_engine(settings) as engine:
        material = Material(
            photos, engine.models, settings.gallery / FITTING_FOLDER, "calibration", None
        )
        samples = material.samples(tracked)
        material.discard()
        before = load_tuning(engine.store, engine.models)
        calibration = fit_calibration(
            samples, before.ptfrm, before.calibration if before.measured else None
        )
        install_tuning(
            engine.store, engine.models.analyser.recogniser.name, Tuning(before.ptfrm, calibration)
        )
    say(f"Calibrated on {len(samples):,} of {len(photos):,} photos ({samples.people_count} people)")


def untrain(context: typer.Context) -> None:
    """Go back to Sidelong's own weights and calibration."""
    settings = settings_for(context)

    from contextlib import closing

    from sidelong_faces.models import load_models
    from sidelong_gallery.reembedding import reembed_all
    from sidelong_gallery.store import Store

    recogniser = load_models(settings.model_choice).analyser.recogniser
    with closing(Store(settings.gallery)) as store, store.transaction():
        store.fitted.uninstall_all()
        store.note(None, "removed all training and calibration")
        reembed_all(store, recogniser)
    say(f"{settings.gallery} uses {recogniser.name} as it was installed")


def _evaluate_photos(
    engine: Engine, path: Path, out: Path | None, *, ablations: bool, quiet: bool
) -> list[dict[str, Any]]:
    from sidelong_gallery.evaluation import report, runner
    from sidelong_gallery.evaluation.embedding import looks_of
    from sidelong_gallery.evaluation.layouts import read_dataset
    from sidelong_gallery.evaluation.trials import Method

    dataset = read_dataset(path)
    looks = dict(enumerate(looks_of(dataset.photos, engine.models.analyser, tracked)))
    if faceless := sum(look is None for look in looks.values()):
        tell(f"No face was found in {counted(faceless, 'photo')}; their trials count as misses")
    method = Method.configured(engine.store, engine.models, engine.settings.false_name_rate)
    results = runner.evaluate(dataset, [(method, looks)] * 2, tracked, with_ablations=ablations)
    rows = report.rows_of(dataset.name, results)
    if not rows:
        raise DataError(f"{path}: nobody has two photos, so there is nothing to compare")
    if not quiet:
        say_table(report.HEADINGS, [row.cells() for row in rows])
    if out and find_spec("matplotlib"):
        from sidelong_gallery.evaluation.plots import save_plots

        save_plots(results, out)
    elif out:
        tell("warning: plots come with an extra: pip install 'sidelong[plots]'")
    return [asdict(row) for row in rows]


def _evaluate_passages(engine: Engine, folder: Path, *, quiet: bool) -> list[dict[str, Any]]:
    from sidelong_daemon.delivery.sinks import ListSink
    from sidelong_daemon.passage_scores import read_truth, score_passages
    from sidelong_daemon.video.source import Source

    truth, sink = read_truth(folder), ListSink()
    list(enrolled(engine.enroller(), entries_in([folder / "people"])[0]))
    with engine.pipeline([Source.at(str(folder / "clip.mp4"))], sink) as pipeline:
        pipeline.run(threading.Event())
    if pipeline.failures:
        raise pipeline.failures[0]
    scores = asdict(score_passages(truth, sink.events))
    if not quiet:
        say_table(
            ("Measure", "Value"),
            [(name.replace("_", " "), value) for name, value in scores.items()],
        )
    return [scores]
