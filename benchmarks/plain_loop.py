"""The yardstick: OpenCV's YuNet and SFace in a plain loop, at five analysed frames a second.

    echo SOURCE | python -m benchmarks.plain_loop MODELS PEOPLE

It prints a JSON line for each name, and ends with its time on standard error. It does not import
Sidelong's pipeline, and a camera's frames wait for it however far behind it falls.
"""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
import onnx
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

from sidelong_faces.arrays import Floats, Pixels, floats, unit_length
from sidelong_faces.model_files import SFACE, YUNET

_INTERVAL_SECONDS = 0.2
_SEARCH_SIDE, _PHOTO_SIDE = 640, 256
_SURENESS, _PUBLISHED_COSINE = 0.6, 0.363
_FRAMES_TO_NAME, _SAME_TRACK_OVERLAP = 3, 0.15


@dataclass(frozen=True)
class _Seen:
    corners: Floats
    name: str | None
    run: int


class PlainRecogniser:
    """One face at a time, against a matrix of embeddings."""

    def __init__(self, models: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            yunet, sface = (_in_floats(models / file.name, scratch) for file in (YUNET, SFACE))
            self._detector = cv2.FaceDetectorYN.create(yunet, "", (32, 32), _SURENESS)
            self._recogniser = cv2.FaceRecognizerSF.create(sface, "")
        self._names: list[str] = []
        self._gallery = floats([])

    def enrol(self, people: Path) -> None:
        """The largest face of each photo, which gets a border because CFP's are cropped tight."""
        vectors = []
        for path in sorted(people.glob("*/*")):
            photo = np.asarray(cv2.imread(str(path)))
            photo = np.pad(photo, [(max(photo.shape) // 4,)] * 2 + [(0,)])
            if len(faces := self._faces(photo, _PHOTO_SIDE / max(photo.shape), cv2.INTER_AREA)):
                self._names.append(path.parent.name)
                vectors.append(
                    self._embedding(photo, max(faces, key=lambda face: face[2] * face[3]))
                )
        self._gallery = floats(vectors)

    def namings(self, source: str) -> Iterator[dict[str, object]]:
        """An event whenever a box has had one name for three analysed frames."""
        before: list[_Seen] = []
        for seconds, image in _paced(source):
            now = []
            for face in self._faces(
                image, min(1, _SEARCH_SIDE / max(image.shape)), cv2.INTER_LINEAR
            ):
                cosines = self._gallery @ self._embedding(image, face)
                name = self._names[cosines.argmax()] if cosines.max() >= _PUBLISHED_COSINE else None
                corners = np.concatenate([face[:2], face[:2] + face[2:4]])
                runs = [
                    seen.run
                    for seen in before
                    if seen.name == name and _overlap(seen.corners, corners) > _SAME_TRACK_OVERLAP
                ]
                now.append(_Seen(corners, name, max(runs, default=0) + 1))
                if name and now[-1].run == _FRAMES_TO_NAME:
                    yield {
                        "type": "identified",
                        "person": name,
                        "media_seconds": seconds,
                        "box": corners.tolist(),
                        "published_at": time.time(),
                    }
            before = now

    def _faces(self, image_bgr: Pixels, scale: float, method: int) -> Floats:
        """Rows of x, y, width, height and ten landmark values, in the image's own pixels."""
        reduced = cv2.resize(image_bgr, (0, 0), fx=scale, fy=scale, interpolation=method)
        self._detector.setInputSize((reduced.shape[1], reduced.shape[0]))
        _, faces = self._detector.detect(reduced)
        return floats([] if faces is None else faces / scale)

    def _embedding(self, image_bgr: Pixels, face: Floats) -> Floats:
        return unit_length(
            floats(self._recogniser.feature(self._recogniser.alignCrop(image_bgr, face))).ravel()
        )


def _paced(source: str) -> Iterator[tuple[float, Pixels]]:
    with av.open(source, options={"rtsp_transport": "tcp"}) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        taken = 0
        for frame in container.decode(video=0):
            if (frame.time or 0) >= taken * _INTERVAL_SECONDS - 1e-3:
                taken += 1
                yield frame.time or 0, np.asarray(frame.to_ndarray(format="bgr24"), np.uint8)


def _overlap(first: Floats, second: Floats) -> float:
    """Intersection over union."""
    both = np.stack([first, second])
    shared = (both[:, 2:].min(axis=0) - both[:, :2].max(axis=0)).clip(0).prod()
    return float(shared / ((both[:, 2:] - both[:, :2]).prod(axis=1).sum() - shared))


def _in_floats(path: Path, folder: str) -> str:
    """A copy with its 8-bit weights expanded, which is how OpenCV runs it fastest."""
    model = onnx.load(path)
    graph = model.graph
    known = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in list(graph.node):
        if known.keys() >= set(node.input):
            inputs = {name: known[name] for name in node.input}
            [result] = ReferenceEvaluator(node, opsets={"": 21}).run(None, inputs)
            known[node.output[0]] = np.asarray(result)
            graph.node.remove(node)
    needed = known.keys() & {name for node in graph.node for name in node.input}
    del graph.initializer[:], graph.input[1:], graph.value_info[:]
    graph.initializer.extend(numpy_helper.from_array(known[name], name) for name in sorted(needed))
    onnx.save(model, copy := Path(folder, path.name))
    return str(copy)


if __name__ == "__main__":
    recogniser = PlainRecogniser(Path(sys.argv[1]))
    recogniser.enrol(Path(sys.argv[2]))
    print("ready", file=sys.stderr, flush=True)
    source, started = input(), time.perf_counter()
    for event in recogniser.namings(source):
        print(json.dumps(event), flush=True)
    print(f"{time.perf_counter() - started:.2f} s", file=sys.stderr)
