"""One contract for every kind of search, and the index on top of them."""

import threading
from functools import partial

import faiss
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rig.process import wait_until
from sidelong_faces.arrays import floats, unit_length
from sidelong_faces.ptfrm import Ptfrm
from sidelong_gallery import search
from sidelong_gallery.calibration import Calibration
from sidelong_gallery.errors import GalleryError
from sidelong_gallery.following import Follower
from sidelong_gallery.index import TemplateIndex
from sidelong_gallery.search import (
    CompressedSearch,
    FlatSearch,
    GpuSearch,
    gpu_blocks,
    has_gpu_build,
    proven,
    search_for,
)
from sidelong_gallery.store import Store
from sidelong_gallery.templates import packed
from sidelong_gallery.tuning import Tuning, install_tuning
from tests.support.needs import need
from tests.support.records import record

VECTORS = unit_length(floats(np.random.default_rng(0).normal(size=(3000, 128))))
cpu_block = partial(faiss.IndexFlatIP, 128)


def has_gpu():
    return has_gpu_build() and faiss.get_num_gpus() > 0


@pytest.fixture(
    params=["flat", "compressed", "own thread", pytest.param("gpu", marks=pytest.mark.cuda)]
)
def empty(request):
    if request.param == "gpu":
        need("cuda", present=has_gpu(), how="there is no GPU, or no faiss-gpu")
    return {
        "flat": lambda: FlatSearch(cpu_block, 700),
        "compressed": lambda: CompressedSearch(VECTORS),
        "own thread": lambda: GpuSearch(lambda: cpu_block),
        "gpu": lambda: GpuSearch(partial(gpu_blocks, 128)),
    }[request.param]()


class TestEverySearch:
    def test_it_offers_only_rows_that_exist(self, empty):
        assert len(empty.candidates(VECTORS[0], 5)) == 0
        empty.add(VECTORS[:2])
        assert sorted(empty.candidates(VECTORS[0], 5000)) == [0, 1]

    def test_the_nearest_are_among_its_candidates_however_it_was_filled(self, empty):
        for part in np.split(VECTORS, [1, 33, 1500, 1501]):
            empty.add(part)
        for query in unit_length(VECTORS[::100] + 1.5 * VECTORS[1::100] + VECTORS[2::100]):
            assert set(np.argsort(-VECTORS @ query)[:3]) <= set(empty.candidates(query, 3))

    def test_an_erased_vector_is_gone_and_its_neighbours_stay(self, empty):
        empty.add(VECTORS)
        erased = [0, 31, 32, 699, 700, 2999]
        empty.erase(erased)
        assert sum(row in empty.candidates(VECTORS[row], 1) for row in erased) <= 1
        assert all(row in empty.candidates(VECTORS[row], 1) for row in (1, 30, 33, 701, 2998))


def test_one_thread_alone_touches_a_gpus_index():
    threads = set()

    class Watched(faiss.IndexFlatIP):
        def __getattribute__(self, name):
            threads.add(threading.get_ident())
            return super().__getattribute__(name)

    owned = GpuSearch(lambda: partial(Watched, 128))
    owned.add(VECTORS)
    owned.erase([1])
    owned.candidates(VECTORS[0], 1)
    assert len(threads) == 1
    assert threading.get_ident() not in threads


def test_a_search_that_disagrees_with_the_cpu_is_refused():
    assert proven(lambda: FlatSearch(cpu_block), 128)
    with pytest.raises(GalleryError, match=r"GPU index fails.*faiss-cpu"):
        proven(lambda: CompressedSearch(VECTORS), 128)


@pytest.mark.skipif(not has_gpu_build() or has_gpu(), reason="needs faiss-gpu without a card")
def test_faiss_gpu_accepts_the_calls_and_then_misses_its_card():
    with pytest.raises(GalleryError, match=r"GPU device|CUDA"):
        search_for(VECTORS, on_gpu=True)


def template(number, recogniser="sface"):
    return record(embeddings=packed(VECTORS[[number, number]]), recogniser=recogniser)


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["add", "add", "remove", "merge", "follow"]),
            st.sampled_from("abc"),
            st.sampled_from("abc"),
        ),
        max_size=25,
    )
)
def test_an_index_that_follows_equals_one_built_anew(changes):
    store, tuning = Store(None), Tuning(Ptfrm.identity(128), Calibration.strict(128))
    followed = TemplateIndex(store, tuning)
    for number, (change, name, other) in enumerate(changes):
        if change == "add":
            store.add(name, template(number))
        elif change == "remove" and store.find(name):
            store.remove(name)
        elif change == "merge" and name != other and store.find(name) and store.find(other):
            store.merge(store.get(name), store.get(other))
        else:
            followed.follow(store, 1)
    followed.follow(store)

    def summary(index):
        nearest = [
            (index.template_numbers[row], index.owners[row])
            for row in index.nearest(VECTORS[99], 4)
        ]
        return index.templates, index.people, index.people_with_several, nearest

    assert summary(followed) == summary(TemplateIndex(store, tuning))
    erased = [row for row, owner in enumerate(followed.owners) if owner < 0]
    assert not followed.at(erased)[0].any()


@pytest.mark.parametrize("cause", ["growth", "new weights"])
def test_a_live_index_is_rebuilt_on_another_thread_and_misses_nothing(
    cause, models, gallery, monkeypatch
):
    store, name = Store(gallery), models.analyser.recogniser.name
    store.add("erased meanwhile", template(0, name))
    follower = Follower(Store(gallery), models, live=True)
    old, built, go_on = follower.index, threading.Event(), threading.Event()

    def slowly(*arguments, **options):
        built.set()
        assert go_on.wait(30)
        return search_for(*arguments, **options)

    monkeypatch.setattr("sidelong_gallery.index.search_for", slowly)
    monkeypatch.setattr(search, "COMPRESSED_FROM_ROWS", 700 if cause == "growth" else 9999)
    with store.transaction():
        for number in range(1, 701):
            store.add(str(number), template(number, name))
    if cause == "new weights":
        install_tuning(store, name, Tuning(Ptfrm.identity(128), old.tuning.calibration))
    follower.catch_up()
    follower.catch_up()
    assert built.wait(30)
    store.erase(store.get("erased meanwhile").number)
    assert follower.catch_up()
    assert (follower.index, old.people) == (old, 700)
    go_on.set()
    wait_until(follower.catch_up)
    assert follower.index is not old
    assert (follower.index.people, follower.index.wants_rebuilding) == (700, False)
