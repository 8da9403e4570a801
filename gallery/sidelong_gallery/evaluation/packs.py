"""Reads InsightFace's `.bin` packs. They are pickles, but nothing that they name is ever called."""

import pickle
from collections.abc import Callable
from pathlib import Path

from sidelong_gallery.errors import DataError


class _Array:
    """Stands in for a NumPy array or dtype, and keeps only the raw bytes."""

    data = b""

    def __init__(self, *arguments: object) -> None:
        self.__setstate__(arguments[:1])

    def __setstate__(self, state: tuple[object, ...]) -> None:
        if state and isinstance(state[-1], bytes | bytearray):
            self.data = bytes(state[-1])


def _latin_bytes(text: str, _encoding: object) -> bytes:
    return text.encode("latin-1")  # How Python 3 writes bytes in the old protocols.


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str, /) -> Callable[..., object]:
        if (module, name) == ("_codecs", "encode"):
            return _latin_bytes
        if module.split(".", maxsplit=1)[0] == "numpy" and name in {
            "_reconstruct",
            "_frombuffer",
            "ndarray",
            "dtype",
        }:
            return _Array
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}")


def read_pack(path: Path) -> tuple[list[bytes], list[bool]]:
    """The encoded pictures, two to a pair, and whether each pair is of one person."""
    try:
        with path.open("rb") as file:
            pictures, same = _Unpickler(file, encoding="bytes").load()
        encoded = [item.data if isinstance(item, _Array) else item for item in pictures]
        labels = [bool(label) for label in (same.data if isinstance(same, _Array) else same)]
    except (
        pickle.UnpicklingError,
        EOFError,
        ValueError,
        TypeError,
        AttributeError,
        MemoryError,
    ) as error:
        raise DataError(f"{path}: not a pack of pairs ({error})") from error
    if len(encoded) != 2 * len(labels) or not all(isinstance(item, bytes) for item in encoded):
        raise DataError(f"{path}: not a pack of pairs; expected two pictures for each label")
    return encoded, labels
