"""Checks the networks on a GPU against float32 on the CPU, and times them.

It also times the way of a frame on the card. It needs only torch, NumPy and safetensors.
Networks get seeded weights, which take the same time as the published ones.
"""

import argparse
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from sidelong_faces.arrays import Floats, Pixels, floats, unit_length
from sidelong_faces.cuts import Batch, Cuts, Planar
from sidelong_faces.networks.adaface import AdaFace
from sidelong_faces.networks.liveportrait import LivePortrait
from sidelong_faces.networks.refiner import RefinerNetwork
from sidelong_faces.networks.sface import SFace
from sidelong_faces.networks.yunet import YuNet
from sidelong_faces.runtime import Blueprint, Network
from sidelong_faces.runtime.cuda import TorchRuntime
from sidelong_faces.runtime.cutter import Cutter

_LEAST_COSINE, _MOST_LEVELS = 0.999, 2
_TIMING_SECONDS = 1.0
_NETWORKS: dict[str, tuple[Callable[[], nn.Module], tuple[int, int]]] = {
    "YuNet": (YuNet, (288, 512)),
    "refiner": (lambda: RefinerNetwork(YuNet()), (96, 96)),
    "SFace": (SFace, (112, 112)),
    **{f"AdaFace IR-{depth}": (partial(AdaFace, depth), (112, 112)) for depth in (18, 50, 101)},
}


def milliseconds(work: Callable[[], object]) -> float:
    """For one call that waits for its result, once warm."""
    work()
    calls, started = 0, time.perf_counter()
    while time.perf_counter() - started < _TIMING_SECONDS:
        work()
        calls += 1
    return 1000 * (time.perf_counter() - started) / calls


def seeded(build: Callable[[], nn.Module], sample: torch.Tensor) -> nn.Module:
    """With batch-norm statistics that fit `sample`, so that signals neither fade nor overflow."""
    torch.manual_seed(0)
    module = build()
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        module(sample)
    return module.eval()


def check(name: str, device: str, batches: list[int]) -> bool:
    """Print one network's agreement and times."""
    build, shape = _NETWORKS[name]
    pictures = np.random.default_rng(0).integers(0, 256, (max(*batches, 8), *shape, 3), np.uint8)
    module = seeded(build, torch.from_numpy(pictures[:8]))
    with torch.no_grad():
        wanted = module(torch.from_numpy(pictures[:3])).flatten(1).numpy()
    network = TorchRuntime(device).load(_blueprint(name, module))
    cosine = np.vecdot(unit_length(network(pictures[:3]).reshape(3, -1)), unit_length(wanted)).min()
    times = (
        f"{milliseconds(partial(network, pictures[:size])) / size:.3f} in {size}s"
        for size in batches
    )
    print(f"{name}: cosine {cosine:.5f}; ms a picture: {', '.join(times)}", flush=True)
    return bool(cosine >= _LEAST_COSINE)


class _Frame(Planar):
    """A 720p frame in host memory that the card has not seen."""

    to_rgb = floats([[1, 0, 1.402, -179.5], [1, -0.344, -0.714, 135.5], [1, 1.772, 0, -226.8]])

    def __init__(self, planes: list[Pixels]) -> None:
        self.planes = planes


@dataclass(frozen=True)
class _Window:
    picture: _Frame
    transform: Floats
    shown = None

    def draw(self, canvas: Pixels) -> None:
        raise NotImplementedError("a frame is cut on the device")


def _frames(count: int) -> list[list[Pixels]]:
    random = np.random.default_rng(0)
    return [
        [random.integers(0, 256, size, np.uint8) for size in ((720, 1280), (360, 640), (360, 640))]
        for _ in range(count)
    ]


def check_cutter(device: str) -> bool:
    """Print how far crops that were made on the device are from torch's on the CPU."""
    transforms = floats([[0.4, 0, 0], [0, 0.4, 0]]), floats([[1.1, -0.3, -400], [0.3, 1.1, -500]])
    batch = Cuts(
        [_Window(_Frame(planes), each) for planes in _frames(2) for each in transforms],
        (112, 112),
        mirrored_too=True,
    )
    theirs, ours = (Cutter(torch.device(each))(batch).cpu().int() for each in ("cpu", device))
    print(f"crops: at most {(worst := (theirs - ours).abs().max().item())} levels from the CPU's")
    return worst <= _MOST_LEVELS


def time_frames(device: str, batch: int) -> None:
    """Frames with one face each, through a whole scan, the refiner, alignment and AdaFace IR-50.

    A seeded detector finds nothing, so the face's place is given, and no boxes are decoded.
    """
    scan, face = floats([[0.4, 0, 0], [0, 0.4, 0]]), floats([[0.9, -0.1, -500], [0.1, 0.9, -300]])
    steps = [("YuNet", scan, False), ("refiner", face, True), ("AdaFace IR-50", face, False)]
    modules = {name: _NETWORKS[name][0]().eval().to(device) for name, _, _ in steps}
    runtime, cutter, planes = TorchRuntime(device), Cutter(torch.device(device)), _frames(batch)

    @torch.inference_mode()
    def eager(name: str, cuts: Batch) -> Floats:
        return floats(modules[name](cutter(cuts)).cpu())

    def rate(networks: dict[str, Network], count: int) -> float:
        def work() -> None:
            frames = list(map(_Frame, planes[:count]))
            for name, transform, mirror in steps:
                windows = [_Window(frame, transform) for frame in frames]
                networks[name](Cuts(windows, _NETWORKS[name][1], mirror))

        return 1000 * count / milliseconds(work)

    plain = rate({name: partial(eager, name) for name in modules}, 1)
    tuned = rate(
        {name: runtime.load(_blueprint(name, module)) for name, module in modules.items()}, batch
    )
    print(
        f"720p: {tuned:.0f} frames a second in {batch}s; "
        f"{tuned / plain:.1f} times eager float32 one at a time"
    )


def _blueprint(name: str, module: nn.Module) -> Blueprint:
    return Blueprint(Path(), lambda: module, None, half_precision=name != "refiner")


@torch.inference_mode()
def time_liveportrait(device: str, batch: int) -> None:
    """Print the time of a whole render, the source's analysis included."""
    network = LivePortrait().eval().to(device)
    sources, degrees = (
        torch.rand(batch, 3, 256, 256, device=device),
        torch.zeros(batch, 3, device=device),
    )
    took = milliseconds(lambda: network(sources, degrees).cpu())
    print(f"LivePortrait: {took / batch:.1f} ms a view in {batch}s")


def main() -> None:
    """Fails if half precision strays from float32."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 8, 64])
    arguments = parser.parse_args()
    print(TorchRuntime(arguments.device).description)
    agreed = [check(name, arguments.device, arguments.batches) for name in _NETWORKS]
    agreed.append(check_cutter(arguments.device))
    time_frames(arguments.device, max(arguments.batches))
    time_liveportrait(arguments.device, min(8, max(arguments.batches)))
    sys.exit(0 if all(agreed) else 1)


if __name__ == "__main__":
    main()
