"""Checks the networks on a GPU against float32 on the CPU, and times them.

It needs only torch, NumPy and safetensors. Networks whose weights are not shipped get seeded ones,
which take the same time.
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from sidelong_faces.arrays import unit_length
from sidelong_faces.networks.adaface import AdaFace
from sidelong_faces.networks.liveportrait import LivePortrait
from sidelong_faces.networks.refiner import RefinerNetwork
from sidelong_faces.networks.sface import SFace
from sidelong_faces.networks.yunet import YuNet
from sidelong_faces.runtime import Blueprint
from sidelong_faces.runtime.cuda import TorchRuntime

_LEAST_COSINE = 0.999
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
    network = TorchRuntime(device).load(
        Blueprint(Path(), lambda: module, None, half_precision=name != "refiner")
    )
    cosine = np.vecdot(unit_length(network(pictures[:3]).reshape(3, -1)), unit_length(wanted)).min()
    times = (
        f"{milliseconds(partial(network, pictures[:size])) / size:.3f} in {size}s"
        for size in batches
    )
    print(f"{name}: cosine {cosine:.5f}; ms a picture: {', '.join(times)}", flush=True)
    return bool(cosine >= _LEAST_COSINE)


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
    time_liveportrait(arguments.device, min(8, max(arguments.batches)))
    sys.exit(0 if all(agreed) else 1)


if __name__ == "__main__":
    main()
