"""Recognises a data set by its layout, and reads it."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

from sidelong_gallery.errors import DataError
from sidelong_gallery.evaluation.dataset import FOLDS, Dataset, Pair, Photo, half_of
from sidelong_gallery.evaluation.packs import read_pack
from sidelong_gallery.folders import files_under, read_people_folder

_PHOTOS_PER_TEMPLATE = 3
_STRANGERS_PER_TEMPLATE = 5

_Listed = tuple[Path | bytes, Path | bytes, bool]


def read_dataset(path: Path) -> Dataset:
    """CFP, LFW, CPLFW, CALFW, a list of pairs, a `.bin` pack, or else a folder for each person."""
    try:
        if path.is_file():
            pictures, same = read_pack(path)
            return _from_pairs(
                path.stem, list(zip(pictures[::2], pictures[1::2], same, strict=True))
            )
        if (path / "Protocol/Split").is_dir():
            return _cfp(path)
        for pattern, read in _PAIR_LISTS.items():
            for listing in sorted(path.glob(pattern)):
                return _from_pairs(path.resolve().name, read(_rows(listing), _finder(path)))
    except OSError as error:
        raise DataError(f"{error.filename}: {error.strerror}") from error
    except (ValueError, IndexError, KeyError) as error:
        raise DataError(f"{path}: its list of pairs is malformed ({error})") from error
    return people_folder(path)


def people_folder(root: Path) -> Dataset:
    """Each person's first photo is enrolled for 1:N. For 1:1, their photos are split in two."""
    photos: list[Photo] = []
    templates = defaultdict(list)
    galleries: list[int] = []
    probes: list[int] = []
    people = [
        (name, files) for name, files in read_people_folder(root).files_by_name.items() if files
    ]
    if len(people) < 2:
        raise DataError(f"{root}: not a known data set, nor a folder with a folder for each person")
    for number, (name, files) in enumerate(people):
        fold, places = number % FOLDS, range(len(photos), len(photos) + len(files))
        photos += [Photo(file, name, half_of(fold)) for file in files]
        galleries.append(places[0])
        probes += places[1:]
        if size := min(len(files) // 2, _PHOTOS_PER_TEMPLATE):
            templates[half_of(fold)].append((tuple(places[:size]), tuple(places[-size:]), fold))
    pairs = [
        Pair(probe, members[(index + offset) % len(members)][0], offset == 0, fold)
        for members in templates.values()
        for index, (_, probe, fold) in enumerate(members)
        for offset in range(min(len(members), _STRANGERS_PER_TEMPLATE + 1))
    ]
    protocols = {"templates": pairs} if not all(pair.same for pair in pairs) else {}
    return Dataset(root.resolve().name, photos, protocols, [galleries], probes)


def _cfp(root: Path) -> Dataset:
    frontals, profiles = (
        [
            root / file.removeprefix("../")
            for _, file in _rows(root / f"Protocol/Pair_list_{kind}.txt")
        ]
        for kind in "FP"
    )
    files, protocols = frontals + profiles, defaultdict(list)
    halves: dict[str, int] = {}
    for kind, second_start in (("FP", len(frontals)), ("FF", 0)):
        for fold in range(FOLDS):
            for truth in ("same", "diff"):
                for first, second in _rows(
                    root / f"Protocol/Split/{kind}/{fold + 1:02}/{truth}.txt"
                ):
                    places = (second_start + int(second) - 1,), (int(first) - 1,)
                    protocols[f"CFP-{kind}"].append(Pair(*places, truth == "same", fold))
                    halves.setdefault(frontals[int(first) - 1].parents[1].name, half_of(fold))
    photos = [Photo(file, file.parents[1].name, halves[file.parents[1].name]) for file in files]
    galleries = defaultdict(list)
    for place, file in enumerate(frontals):
        galleries[file.stem].append(place)
    probes = list(range(len(frontals), len(files)))
    return Dataset("CFP", photos, dict(protocols), list(galleries.values()), probes)


def _from_pairs(name: str, listed: Sequence[_Listed]) -> Dataset:
    """Folds take equal runs of the matched and of the mismatched pairs, in any order."""
    totals = {truth: sum(same == truth for *_, same in listed) for truth in (True, False)}
    if min(totals.values()) < FOLDS:
        raise DataError(f"{name}: ten folds need at least ten matched and ten mismatched pairs")
    places: dict[Path | bytes, int] = {}
    halves: dict[int, int] = {}
    counts, pairs = dict.fromkeys(totals, 0), []
    # Lists give no names, so matched pairs say who is one person.
    people: DisjointSet[int] = DisjointSet()
    for *sources, same in listed:
        fold = counts[same] * FOLDS // totals[same]
        counts[same] += 1
        first, second = (places.setdefault(source, len(places)) for source in sources)
        for place in (first, second):
            people.add(place)
            halves.setdefault(place, half_of(fold))
        if same:
            people.merge(first, second)
        pairs.append(Pair((first,), (second,), same, fold))
    photos = [
        Photo(source, _named(source) or str(people[place]), halves[place])
        for source, place in places.items()
    ]
    return Dataset(name, photos, {name: pairs})


def _named(source: Path | bytes) -> str | None:
    """LFW and its descendants call their files `Name_0001.jpg`."""
    found = re.fullmatch(r"(\D+)_\d+", source.stem) if isinstance(source, Path) else None
    return found[1] if found else None


def _rows(path: Path) -> list[list[str]]:
    lines = path.read_text("utf-8-sig").replace(",", " ").splitlines()
    return [line.split() for line in lines if line.strip()]


def _finder(root: Path) -> Callable[[str], Path]:
    """Archives differ in what they call the folder of images, so files are found by name."""
    by_name: dict[str, Path] = {}
    for file in files_under(root):
        by_name.setdefault(file.name, file)

    def find(listed: str) -> Path:
        if (root / listed).is_file():
            return root / listed
        if Path(listed).name not in by_name:
            raise DataError(f"{root}: lacks {listed}, which its list of pairs names")
        return by_name[Path(listed).name]

    return find


def _lfw_pairs(rows: list[list[str]], find: Callable[[str], Path]) -> list[_Listed]:
    """After a heading, `name 1 2` or `name 1 other 2`."""
    full = [[row[0], row[1], row[0], row[2]] if len(row) == 3 else row for row in rows[1:]]
    return [
        (
            find(f"{name}_{int(number):04}.jpg"),
            find(f"{other}_{int(other_number):04}.jpg"),
            name == other,
        )
        for name, number, other, other_number in full
    ]


def _two_line_pairs(rows: list[list[str]], find: Callable[[str], Path]) -> list[_Listed]:
    """CPLFW and CALFW: a file and a label on each line, the label 0 for a mismatch."""
    return [
        (find(a[0]), find(b[0]), int(a[1]) > 0) for a, b in zip(rows[::2], rows[1::2], strict=True)
    ]


def _labelled_pairs(rows: list[list[str]], find: Callable[[str], Path]) -> list[_Listed]:
    """AgeDB-30 as it is usually passed around: a label and two files on each line."""
    return [(find(first), find(second), int(label) > 0) for label, first, second in rows]


_PAIR_LISTS = {
    "pairs.txt": _lfw_pairs,
    "pairs_C?LFW.txt": _two_line_pairs,
    "*_ann.txt": _labelled_pairs,
}
