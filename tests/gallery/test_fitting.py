import shutil
from dataclasses import replace

import numpy as np
import pytest

from sidelong_faces.ptfrm import Ptfrm
from sidelong_gallery.calibration import Calibration
from sidelong_gallery.errors import DataError
from sidelong_gallery.fitting import training
from sidelong_gallery.fitting.calibration import fit_calibration
from sidelong_gallery.fitting.ptfrm import fit_ptfrm
from sidelong_gallery.store import Store
from sidelong_gallery.tuning import Tuning
from tests.support import portraits
from tests.support.synthetic import population

NONE = Ptfrm.identity(32)


def vectors(ptfrm, samples):
    return ptfrm.vectors(samples.embeddings, samples.angles)


@pytest.mark.parametrize("shift", [0.0, 1.5])
def test_a_score_of_three_is_reached_by_at_most_one_new_stranger_in_a_thousand(shift):
    tuning = Tuning(
        NONE, Calibration.from_bytes(fit_calibration(population(400, shift=shift), NONE).to_bytes())
    )
    others = population(400, seed=1, shift=shift)
    points = tuning.points(vectors(NONE, others), others.poses)
    scores, strangers = tuning.scores(points, points), others.people[:, None] != others.people
    for turned in (others.classes > 0, others.classes == 0):
        assert 5e-5 < np.mean(scores[turned][strangers[turned]] > 3) <= 1e-3


def test_too_few_people_are_refused():
    with pytest.raises(DataError, match="50 people"):
        fit_calibration(population(20), NONE)


def test_an_unmeasured_recogniser_needs_more_than_its_published_cosine():
    tuning = Tuning(NONE, Calibration.strict(32))
    first, second = np.eye(32, dtype=np.float32)[:2]
    poses = population(1).poses[:1]
    points = [
        tuning.points(vector[None], poses) for vector in (first, 0.3 * first + 0.954 * second)
    ]
    assert tuning.scores(*points).item() == pytest.approx(2, abs=0.05)


def test_ptfrm_brings_unseen_peoples_profiles_towards_their_frontals():
    ptfrm, unseen = (
        fit_ptfrm(population(200, shift=1.5), steps=150),
        population(200, seed=1, shift=1.5),
    )
    before, after = (
        (each[::2] * each[1::2]).sum(axis=1).mean()
        for each in (vectors(NONE, unseen), vectors(ptfrm, unseen))
    )
    assert after > before + 0.05


def test_resumed_training_ends_where_unbroken_training_does(tmp_path):
    def interrupted(steps, _):
        yield from steps[:70]
        raise KeyboardInterrupt

    samples, checkpoint, redone = population(60), tmp_path / "checkpoint.pt", []
    with pytest.raises(KeyboardInterrupt):
        fit_ptfrm(samples, steps=100, checkpoint=checkpoint, progress=interrupted)
    resumed = fit_ptfrm(
        samples,
        steps=100,
        checkpoint=checkpoint,
        progress=lambda steps, _: redone.extend(steps) or steps,
    )
    assert redone == list(range(50, 100))
    np.testing.assert_allclose(resumed.matrices, fit_ptfrm(samples, steps=100).matrices, atol=1e-6)


@pytest.fixture(scope="module")
def site_photos(data, tmp_path_factory):
    root = tmp_path_factory.mktemp("site")
    for person in sorted((data / "cfp/Data/Images").iterdir())[:72]:
        (root / person.name).mkdir()
        for number, photo in enumerate(("frontal/01.jpg", "frontal/02.jpg", "profile/01.jpg")):
            shutil.copy(person / photo, root / person.name / f"{number}.jpg")
    return root


def score(sidelong):
    [face] = sidelong("identify", portraits.HOPPER, "--json").records[0]["faces"]
    assert face["person"] == "Grace Hopper"
    return face["score"]


def test_weights_that_do_worse_than_none_are_not_installed(
    sidelong, site_photos, gallery, monkeypatch
):
    blind = Ptfrm.identity(128)
    blind.matrices[:, 8:] = 0
    monkeypatch.setattr(training, "fit_ptfrm", lambda *_, **__: blind)
    sidelong("train", site_photos).assert_refused("worse than none")
    assert Store(gallery).fitted.tuning("sface-2021dec") is None
    assert list(gallery.iterdir()) == []


def test_retrained_last_layers_are_installed_with_the_gallery_and_can_be_undone(
    sidelong, site_photos, gallery, monkeypatch
):
    train = (
        training.train
    )  # So few photos cannot be relied on to help, and the verdict has its own test.
    monkeypatch.setattr(training, "train", lambda *given: replace(train(*given), percent_without=0))
    sidelong("enroll", portraits.HOPPER, "--name", "Grace Hopper")
    before, embeddings = score(sidelong), Store(gallery).template(1)[1].embeddings

    assert sidelong("train", site_photos, "--backbone", "--steps", 5).status == 0
    record = Store(gallery).template(1)[1]
    assert record.recogniser.startswith("sface-2021dec+")
    assert record.embeddings != embeddings
    assert score(sidelong) != before

    assert sidelong("untrain").status == 0
    assert score(sidelong) == pytest.approx(before, abs=0.3)


def test_calibrating_changes_the_scores_of_a_gallery(sidelong, site_photos, gallery):
    sidelong("enroll", portraits.HOPPER, "--name", "Grace Hopper")
    before = score(sidelong)
    assert "72 people" in sidelong("calibrate", site_photos).out
    assert score(sidelong) != before
    assert all(path.is_file() for path in gallery.iterdir())
