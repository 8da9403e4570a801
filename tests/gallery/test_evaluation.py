import io
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from sidelong_gallery.errors import DataError
from sidelong_gallery.evaluation.layouts import read_dataset
from sidelong_gallery.evaluation.metrics import (
    Outcomes,
    best_threshold,
    binomial,
    pair_outcomes,
    search_outcomes,
)
from sidelong_gallery.evaluation.packs import read_pack
from sidelong_gallery.evaluation.trials import PairTrial, SearchTrial

PEOPLE = [f"Person_{letter}" for letter in "ABCDEFGHIJ"]
MATCHED = [(f"{name}_0001.jpg", f"{name}_0002.jpg", 1) for name in PEOPLE]
MISMATCHED = [(f"{name}_0001.jpg", f"Other_{name}_0001.jpg", 0) for name in PEOPLE]
LISTS = {
    "pairs.txt": "10\t1\n"
    + "".join(f"{name}\t1\t2\n{name}\t1\tOther_{name}\t1\n" for name in PEOPLE),
    "pairs_CALFW.txt": "".join(
        f"{a} {same * 3}\r\n{b} {same * 3}\r\n" for a, b, same in MATCHED + MISMATCHED
    ),
    "agedb_30_ann.txt": "".join(
        f"{same} images/{a} images/{b}\n" for a, b, same in MATCHED + MISMATCHED
    ),
}


@pytest.mark.parametrize("listing", LISTS)
def test_each_usual_layout_gives_the_same_ten_folds(listing, tmp_path):
    (tmp_path / "images").mkdir()
    for name in {name for pair in MATCHED + MISMATCHED for name in pair[:2]}:
        (tmp_path / "images" / name).touch()
    (tmp_path / listing).write_text(LISTS[listing])
    dataset = read_dataset(tmp_path)
    [pairs] = dataset.pair_protocols.values()
    found = {
        (*(dataset.photos[side[0]].source.name for side in (p.first, p.second)), p.same, p.fold)
        for p in pairs
    }
    assert found == {
        (*pair, fold) for listed in (MATCHED, MISMATCHED) for fold, pair in enumerate(listed)
    }


def test_cfps_halves_share_no_person(data):
    cfp = read_dataset(data / "cfp")
    assert (len(cfp.probes), [len(gallery) for gallery in cfp.galleries]) == (2000, [500] * 10)
    for pairs in cfp.pair_protocols.values():
        assert len(pairs) == 7000
        for pair in pairs:
            first, second = cfp.photos[pair.first[0]], cfp.photos[pair.second[0]]
            assert (first.person == second.person, first.half, second.half) == (
                pair.same,
                *[pair.fold // 5] * 2,
            )


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize(
    "wrap", [bytes, lambda data: np.frombuffer(data, np.uint8).copy()], ids=["bytes", "arrays"]
)
def test_a_pack_is_read_however_it_was_pickled(protocol, wrap, tmp_path):
    pictures = [b"\xff\xd8one", b"\xff\xd8two"]
    (tmp_path / "a.bin").write_bytes(
        pickle.dumps(([wrap(data) for data in pictures], [True]), protocol)
    )
    assert read_pack(tmp_path / "a.bin") == (pictures, [True])


def test_a_pack_cannot_run_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "a.bin").write_bytes(pickle.dumps(([Payload()], [])))
    with pytest.raises(DataError, match="asks to run"):
        read_pack(tmp_path / "a.bin")
    assert not (tmp_path / "ran").exists()


@given(st.lists(st.tuples(st.integers(0, 9), st.booleans()), min_size=1))
def test_no_threshold_beats_the_best(pairs):
    scores, same = (
        np.array([score for score, _ in pairs], float),
        np.array([same for _, same in pairs]),
    )
    right = [
        ((scores > threshold) == same).sum()
        for threshold in (best_threshold(scores, same), *range(-1, 10))
    ]
    assert right[0] == max(right)


def test_a_folds_threshold_comes_from_the_other_folds():
    trials = [
        PairTrial("p", same, fold, 0, same + 10 * (fold == 9))
        for fold in range(10)
        for same in (True, False)
    ]
    assert pair_outcomes(trials)["accuracy"].rate().value == 95


def test_tpir_counts_right_names_above_what_one_stranger_in_a_hundred_scores():
    trials = [
        SearchTrial(str(n), 0, rank=1 + (n < 20), score=150 + n / 2, score_as_stranger=n)
        for n in range(201)
    ]
    outcomes = search_outcomes(trials)
    assert (outcomes["rank-1"].hits.sum(), outcomes["TPIR at 1%"].hits.sum()) == (181, 104)


def test_intervals_are_exact_for_rare_events_and_widen_when_trials_share_a_person():
    assert binomial(0, 1000).high == pytest.approx(0.368, abs=0.001)
    hits = np.arange(1000) < 500
    apart, grouped = (
        Outcomes(hits, people.astype(str), hits).rate()
        for people in (np.arange(1000), np.arange(1000) // 100)
    )
    assert grouped.high - 50 > 5 * (apart.high - 50)


def test_a_pack_of_real_crops_is_evaluated(sidelong, hopper, collins, tmp_path):
    def encoded(look, quality):
        Image.fromarray(look.head.aligned()).save(file := io.BytesIO(), "JPEG", quality=quality)
        return file.getvalue()

    pictures = [
        encoded(look, 60 + n + step)
        for n in range(10)
        for look, step in ((hopper, 0), (hopper, 20), (hopper, 0), (collins, 0))
    ]
    (tmp_path / "two.bin").write_bytes(pickle.dumps((pictures, [True, False] * 10)))
    row = sidelong("evaluate", tmp_path / "two.bin", "--json").records[0]
    assert (row["protocol"], row["metric"], row["trials"], row["percent"]["value"]) == (
        "two",
        "accuracy",
        20,
        100,
    )


def test_a_folder_of_people_gives_tables_json_plots_and_every_ablation(sidelong, data, tmp_path):
    for person in sorted((data / "cfp/Data/Images").iterdir())[:104]:
        (tmp_path / "people" / person.name).mkdir(parents=True)
        for kind in ("frontal", "profile"):
            shutil.copy(person / kind / "01.jpg", tmp_path / "people" / person.name / f"{kind}.jpg")
    result = sidelong("evaluate", tmp_path / "people", "--ablations", "--out", tmp_path / "out")
    assert "no mirror rule" in result.out
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "report.json",
        "roc.png",
        "cmc.png",
        "yaw.png",
    }
    rows = json.loads((tmp_path / "out/report.json").read_text())
    ranks = {row["method"]: row["percent"]["value"] for row in rows if row["metric"] == "rank-1"}
    assert ranks.keys() >= {"frontalisation", "PTFRM off", "PTFRM by yaw only", "PTFRM in full"}
    assert ranks["as configured"] == ranks["real views weigh 0.75"] > 85
    assert ranks["no augmentation"] == ranks["real views weigh 1.00"]
