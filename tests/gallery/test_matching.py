"""Crowds here are made up: vectors drawn from the shipped statistics of real faces."""

import numpy as np
import pytest

from sidelong_faces.arrays import floats, unit_length
from sidelong_faces.pose_tta import PoseTta
from sidelong_faces.ptfrm import Ptfrm
from sidelong_gallery.following import Follower
from sidelong_gallery.matching import Matcher
from sidelong_gallery.store import Store
from sidelong_gallery.templates import packed, record_of
from sidelong_gallery.tuning import Tuning, install_tuning, load_tuning
from tests.support.synthetic import posed, with_vector


class Site:
    def __init__(self, models, look):
        self.models, self.look, self.store = models, posed(look, 0), Store(None)
        self.calibration = load_tuning(self.store, models).calibration
        self.random = np.random.default_rng(0)
        self.record = record_of(self.look, "photo", "photo", models)._replace(jpeg=b"")
        # The statistics are of vectors after PTFRM, so these must not pass through it again.
        install_tuning(
            self.store, self.record.recogniser, Tuning(Ptfrm.identity(128), self.calibration)
        )

    def crowd(self, count):
        drawn = self.random.multivariate_normal(
            self.calibration.means[0], self.calibration.covariances[0], count
        )
        return unit_length(floats(drawn))

    def enrol(self, vectors, name=None):
        with self.store.transaction():
            for number, vector in enumerate(vectors):
                record = self.record._replace(
                    id=f"{name} {number}",
                    label=f"{number}.jpg",
                    embeddings=packed(floats([vector] * 2)),
                )
                self.store.add(name or f"person {number}", record)

    def matcher(self, rate=0.001):
        return Matcher(Follower(self.store, self.models), PoseTta(None), rate)

    def seen(self, vector, noise=0.0):
        return with_vector(self.look, unit_length(vector + noise * self.crowd(1)[0]))


@pytest.fixture
def site(models, hopper):
    return Site(models, hopper)


def test_an_empty_or_tiny_gallery_never_offers_a_phantom(site):
    assert site.matcher().match(site.look).named is None
    site.enrol(site.crowd(2))
    match = site.matcher().match(site.look)
    assert sorted(candidate.person.name for candidate in match.candidates) == [
        "person 0",
        "person 1",
    ]
    assert match.named is None


@pytest.mark.parametrize(("enrolled", "strangers"), [(3, 1000), (1000, 1000), (100_000, 300)])
def test_false_names_stay_within_the_budget_at_any_size(enrolled, strangers, site):
    people = site.crowd(enrolled)
    site.enrol(people)
    matcher = site.matcher(rate=0.02)
    named = sum(
        matcher.match(site.seen(vector)).named is not None for vector in site.crowd(strangers)
    )
    assert named <= 0.02 * strangers
    assert matcher.match(site.seen(people[2], noise=0.8)).named.person.name == "person 2"


@pytest.mark.parametrize("enrolled", [3, 300])
def test_strangers_in_the_enrolled_peoples_room_stay_within_the_budget(enrolled, site):
    room = 0.3 * site.crowd(1)
    site.enrol(unit_length(site.crowd(enrolled) + room))
    matcher = site.matcher(rate=0.02)
    assert (
        sum(
            matcher.match(site.seen(vector)).named is not None for vector in site.crowd(1000) + room
        )
        <= 20
    )


def test_of_two_look_alikes_neither_is_named_until_one_leads(site):
    shared, first, second = site.crowd(3)
    twins = unit_length(floats([shared + 0.8 * first, shared + 0.8 * second]))
    site.enrol(twins)
    between = site.matcher().match(site.seen(twins.sum(axis=0)))
    assert between.candidates[1].score > between.threshold
    assert between.named is None
    assert site.matcher().match(site.seen(twins[1], noise=0.3)).named.person.name == "person 1"


def test_many_photos_of_one_person_do_not_hide_their_look_alike(site):
    [face] = site.crowd(1)
    site.enrol(unit_length(face + 0.1 * site.crowd(60)), name="much photographed")
    site.enrol(unit_length(face + 0.2 * site.crowd(1)), name="twin")
    assert site.matcher().match(site.seen(face)).named is None


def test_several_photos_match_better_than_the_best_of_them_and_the_best_is_reported(site):
    [face] = site.crowd(1)
    photos = unit_length(face + floats([[1.5], [0.9], [1.5], [1.5]]) * site.crowd(4))
    site.enrol(photos, name="several")
    site.enrol(photos[1:2], name="best alone")
    several, alone = site.matcher().match(site.seen(face)).candidates
    assert (several.person.name, several.template) == ("several", "1.jpg")
    assert several.score > alone.score + 1


def test_a_refresh_takes_in_enrolments_erasures_and_new_weights(site):
    people, matcher = site.crowd(5), site.matcher()
    site.enrol(people)
    assert matcher.refresh()
    assert not matcher.refresh()
    site.store.remove("person 1")
    assert matcher.match(site.seen(people[1])).named is None  # Even before the refresh.
    matcher.refresh()
    assert [
        getattr(matcher.match(site.seen(vector)).named, "template", None) for vector in people
    ] == ["0.jpg", None, "2.jpg", "3.jpg", "4.jpg"]

    halving = Ptfrm.identity(128)
    halving.matrices[:, 64:] = 0
    before = matcher.match(site.seen(people[0])).candidates[0].score
    install_tuning(site.store, site.record.recogniser, Tuning(halving, site.calibration))
    assert matcher.refresh()
    after = matcher.match(site.seen(people[0])).candidates[0]
    assert after.person.name == "person 0"
    assert after.score != before


def test_synthetic_views_do_not_raise_what_strangers_score(models, data, look_at):
    store = Store(None)
    for person in range(101, 131):
        look = look_at(data / f"cfp/Data/Images/{person:03}/frontal/01.jpg")
        store.add(str(person), record_of(look, "photo", "photo", models))
    strangers = [
        look_at(data / f"cfp/Data/Images/{person:03}/profile/01.jpg") for person in range(1, 81)
    ]
    without, with_views = (
        [
            Matcher(Follower(store, models), PoseTta(views), 0.001).match(look).candidates[0]
            for look in strangers
        ]
        for views in (None, models.studio)
    )
    assert sum(candidate.used_views for candidate in with_views) > 60
    assert np.mean([c.score for c in with_views]) < np.mean([c.score for c in without]) + 0.1
