"""Nearest-neighbour searches on FAISS: exact, compressed, and on a GPU."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, Protocol

import faiss
import numpy as np

from sidelong_faces.arrays import Floats, Integers, floats, unit_length
from sidelong_gallery.errors import GalleryError

COMPRESSED_FROM_ROWS = 20_000
_CPU_BLOCK_ROWS, _GPU_BLOCK_ROWS = 8192, 65_536
_GPU_SCRATCH_BYTES, _GPU_PINNED_BYTES = 64 << 20, 16 << 20
_GPU_MOST_RESULTS = 2048
_TRAINING_ROWS, _TRAINING_ROUNDS = 4096, 8
# Codes rank roughly, so this many more are fetched, for the caller to rank exactly.
_SPARE_CANDIDATES = 200


class Search(Protocol):
    """Holds unit vectors, which are known by the order in which they were added."""

    def add(self, vectors: Floats) -> None:
        """Append (N, D)."""

    def erase(self, rows: Sequence[int]) -> None:
        """Overwrite these vectors. Their rows remain, and may still come up as candidates."""

    def candidates(self, vector: Floats, count: int) -> Integers:
        """Rows, in any order, among which are the `count` highest cosines."""


class FlatSearch:
    """Exact. It keeps blocks, because a GPU's index can only be changed by filling it again."""

    def __init__(
        self, new_block: Callable[[], faiss.Index], block_rows: int = _CPU_BLOCK_ROWS
    ) -> None:
        self._new_block = new_block
        self._block_rows = block_rows
        self._blocks = [new_block()]

    def add(self, vectors: Floats) -> None:
        """Append (N, D)."""
        while len(vectors):
            if self._blocks[-1].ntotal == self._block_rows:
                self._blocks.append(self._new_block())
            room = self._block_rows - self._blocks[-1].ntotal
            self._blocks[-1].add(vectors[:room])
            vectors = vectors[room:]

    def erase(self, rows: Sequence[int]) -> None:
        """Overwrite these vectors."""
        places = defaultdict(list)
        for row in rows:
            places[self._blocks[row // self._block_rows]].append(row % self._block_rows)
        for block, erased in places.items():
            kept = block.reconstruct_n(0, block.ntotal)
            kept[erased] = 0
            block.reset()
            block.add(kept)

    def candidates(self, vector: Floats, count: int) -> Integers:
        """The best of each block."""
        faiss.omp_set_num_threads(1)  # One query cannot use more, and idle threads would spin.
        found = [block.search(vector[None], count)[1][0] for block in self._blocks]
        # FAISS pads with -1.
        return np.concatenate(
            [rows[rows >= 0] + at * self._block_rows for at, rows in enumerate(found)]
        )


class CompressedSearch:
    """Scans four bits for each two dimensions.

    An inverted file would be faster still, but a profile lies too far from its template for one.
    """

    def __init__(self, population: Floats) -> None:
        dimensions = population.shape[1]
        self._index: Any = faiss.IndexPQFastScan(
            dimensions, dimensions // 2, 4, faiss.METRIC_INNER_PRODUCT
        )
        self._index.pq.cp.niter = _TRAINING_ROUNDS
        faiss.omp_set_num_threads(1)
        self._index.train(floats(population[:: max(1, len(population) // _TRAINING_ROWS)]))

    def add(self, vectors: Floats) -> None:
        """Append (N, D)."""
        faiss.omp_set_num_threads(
            len(os.sched_getaffinity(0)) if len(vectors) > _TRAINING_ROWS else 1
        )
        self._index.add(vectors)

    def erase(self, rows: Sequence[int]) -> None:
        """Overwrite these vectors' codes, which lie interleaved with their neighbours'."""
        packer, blank = self._index.get_CodePacker(), np.zeros(self._index.code_size, np.uint8)
        packer.thisown = True
        for row in rows:
            packer.pack_1_c(faiss.swig_ptr(blank), row, self._index.codes.data())

    def candidates(self, vector: Floats, count: int) -> Integers:
        """More than were asked for."""
        faiss.omp_set_num_threads(1)
        rows: Integers = self._index.search(vector[None], count + _SPARE_CANDIDATES)[1][0]
        return rows[rows >= 0]


class GpuSearch:
    """Exact, in half precision. FAISS's GPU objects belong to one thread, so it has its own."""

    def __init__(self, blocks: Callable[[], Callable[[], faiss.Index]]) -> None:
        self._owner = ThreadPoolExecutor(1, "faiss")
        self._flat = self._owner.submit(lambda: FlatSearch(blocks(), _GPU_BLOCK_ROWS)).result()

    def add(self, vectors: Floats) -> None:
        """Append (N, D)."""
        self._owner.submit(self._flat.add, vectors).result()

    def erase(self, rows: Sequence[int]) -> None:
        """Overwrite these vectors."""
        self._owner.submit(self._flat.erase, rows).result()

    def candidates(self, vector: Floats, count: int) -> Integers:
        """The best of each block."""
        return self._owner.submit(
            self._flat.candidates, vector, min(count, _GPU_MOST_RESULTS)
        ).result()


def gpu_blocks(dimensions: int) -> Callable[[], faiss.Index]:
    """Makes GPU indexes that share a small scratch space, in place of FAISS's 1.5 GB."""
    resources = faiss.StandardGpuResources()
    resources.setTempMemory(_GPU_SCRATCH_BYTES)
    resources.setPinnedMemory(_GPU_PINNED_BYTES)
    options = faiss.GpuIndexFlatConfig()
    options.useFloat16 = True
    return partial(faiss.GpuIndexFlatIP, resources, dimensions, options)


def has_gpu_build() -> bool:
    """Whether the installed package is faiss-gpu."""
    return hasattr(faiss, "StandardGpuResources")


def search_for(vectors: Floats, *, on_gpu: bool) -> Search:
    """The search that suits these vectors, with them in it."""
    dimensions = vectors.shape[1]
    search: Search
    if on_gpu:
        search = proven(partial(GpuSearch, partial(gpu_blocks, dimensions)), dimensions)
    elif wants_compression(*vectors.shape):
        search = CompressedSearch(vectors)
    else:
        search = FlatSearch(partial(faiss.IndexFlatIP, dimensions))
    search.add(vectors)
    return search


def wants_compression(rows: int, dimensions: int) -> bool:
    """Whether an exact search on a CPU would take too long."""
    return rows >= COMPRESSED_FROM_ROWS and dimensions % 2 == 0


def proven(new_search: Callable[[], Search], dimensions: int) -> Search:
    """A new search, once another like it has given the CPU's answers to a few queries."""
    vectors = unit_length(floats(np.random.default_rng(0).normal(size=(1000, dimensions))))
    queries = unit_length(floats(vectors[:8] + vectors[8:16] / 2))
    exact = FlatSearch(partial(faiss.IndexFlatIP, dimensions))
    with _gpu_failures():
        answers = []
        for search in (exact, new_search()):
            search.add(vectors)
            search.erase([0])
            answers.append([search.candidates(query, 1).tolist() for query in queries])
        if answers[0] != answers[1]:
            raise RuntimeError(f"it answers {answers[1]} where the CPU's answers {answers[0]}")
        return new_search()


@contextmanager
def _gpu_failures() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        cause = " ".join(str(error).split())
        raise GalleryError(
            f"FAISS's GPU index fails: {cause}; install faiss-cpu in its place"
        ) from error
