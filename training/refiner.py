"""Trains the landmark and head-pose network."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sidelong_faces.arrays import Floats, Pixels, floats
from sidelong_faces.geometry import box_window, mirrored_landmarks, transformed
from sidelong_faces.networks.refiner import RefinerNetwork
from sidelong_faces.networks.yunet import YuNet
from sidelong_faces.pictures import mirrored
from sidelong_faces.pose import HeadPose
from sidelong_faces.refinement import CROP_SIDE, CROP_ZOOM_OUT
from training.augmentation import crop_with_background, degraded
from training.labels import Example

_STEPS, _BATCH = 5000, 48
_SHARES = {"frontal": 0.27, "profile": 0.48, "pointing": 0.25}
_ROLL_SPREAD_DEGREES = 11
_GUESSED_POSE_WEIGHT = 0.4
_PIXELS_PER_DEGREE = 0.06


def train(examples: list[Example], yunet: Path) -> RefinerNetwork:
    """Fine-tune YuNet's trunk, less its first stage, with new heads."""
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    examples = _with_guessed_poses(examples, random)
    network = RefinerNetwork(YuNet.from_file(yunet)).to(memory_format=torch.channels_last).train()
    network.get_submodule("trunk.stages.0.0").requires_grad_(requires_grad=False)
    # The trunk's batch norms were folded away, so its tensors differ widely in scale.
    groups: list[dict[str, Any]] = [
        {"params": [weight], "lr": 0.012 * max(weight.detach().square().mean().sqrt().item(), 0.02)}
        for weight in network.trunk.parameters()
        if weight.requires_grad
    ]
    groups.append(
        {"params": [*network.votes.parameters(), *network.angles.parameters()], "lr": 3e-3}
    )
    optimiser = torch.optim.AdamW(groups, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, [group["lr"] for group in groups], _STEPS, pct_start=0.08
    )
    for crops, targets, weights in _batches(examples, random):
        errors = nn.functional.smooth_l1_loss(
            network(crops)[:, :13], targets, reduction="none", beta=0.5
        )
        optimiser.zero_grad()
        torch.autograd.backward((errors * weights).mean())
        optimiser.step()
        schedule.step()
    return network.eval()


def _batches(examples: list[Example], random: np.random.Generator) -> Iterator[list[Tensor]]:
    kinds = [example.photo.kind for example in examples]
    counts = Counter(kinds)
    chances = np.array([_SHARES[kind] / counts[kind] for kind in kinds])
    for chosen in random.choice(len(examples), (_STEPS, _BATCH), p=chances / chances.sum()):
        samples = [_sample(examples[index], random) for index in chosen]
        yield [torch.from_numpy(np.stack(column)) for column in zip(*samples, strict=True)]


def _sample(example: Example, random: np.random.Generator) -> tuple[Pixels, Floats, Floats]:
    """A crop, the network's 13 targets for it, and the weight of each."""
    window, targets = _jittered(example, random)
    crop = crop_with_background(example.pixels, window, CROP_SIDE, random)
    if random.random() < 0.25:  # A hand, a phone or another head in the way.
        (left, top), (width, height) = random.integers(0, CROP_SIDE, 2), random.integers(8, 36, 2)
        crop[top : top + height, left : left + width] = random.integers(0, 256, 3)
    if random.random() < 0.5:
        crop, targets = mirrored(crop), _mirrored_targets(targets)
    trust = 1 if example.photo.true_pose else _GUESSED_POSE_WEIGHT
    weights = floats([1] * 10 + [2 * trust * _PIXELS_PER_DEGREE * w for w in (2, 1, 1)])
    return degraded(crop, random, coarsest=0.35), targets, weights


def _jittered(example: Example, random: np.random.Generator) -> tuple[Floats, Floats]:
    """A window that is as far off as a detector's box may be, and the targets within it."""
    roll = random.normal(0, _ROLL_SPREAD_DEGREES)
    linear = HeadPose(roll_degrees=roll).rotation()[:2, :2] * np.exp(random.normal(0, 0.09))
    middle = np.full(2, CROP_SIDE / 2)
    window = linear @ box_window(example.box, CROP_ZOOM_OUT, CROP_SIDE)
    window[:, 2] += middle - linear @ middle + random.normal(0, 3.5, 2)
    pose = example.pose or HeadPose()
    angles = [pose.yaw_degrees, pose.pitch_degrees, pose.roll_degrees + roll]
    return floats(window), floats([*transformed(example.landmarks, window).ravel(), *angles])


def _mirrored_targets(targets: Floats) -> Floats:
    landmarks = mirrored_landmarks(targets[:10].reshape(5, 2), CROP_SIDE)
    return floats([*landmarks.ravel(), *(targets[10:] * [-1, 1, -1])])


def _with_guessed_poses(examples: list[Example], random: np.random.Generator) -> list[Example]:
    """Give CFP's photos the pose that their landmarks would have in Pointing'04.

    Pointing'04 alone shows a few people in one room, and a network would learn the room.
    """

    def shapes(landmarks: Floats) -> Tensor:
        centred = landmarks - landmarks.mean(axis=1, keepdims=True)
        return torch.from_numpy(centred / centred.std(axis=(1, 2), keepdims=True)).flatten(1)

    known = floats([_jittered(e, random)[1] for e in examples if e.pose for _ in range(10)])
    known = np.concatenate([known, floats([_mirrored_targets(row) for row in known])])
    inputs, angles = shapes(known[:, :10].reshape(-1, 5, 2)), torch.from_numpy(known[:, 10:]) / 45
    guesser = nn.Sequential(
        nn.Linear(10, 64), nn.SiLU(), nn.Linear(64, 64), nn.SiLU(), nn.Linear(64, 3)
    )
    optimiser = torch.optim.AdamW(guesser.parameters(), 3e-3)
    for rows in torch.randint(len(inputs), (2000, 512)):
        # The noise stands for the shapes of all the faces that Pointing'04 lacks.
        guesses = guesser(inputs[rows] + 0.07 * torch.randn(len(rows), 10))
        optimiser.zero_grad()
        nn.functional.l1_loss(guesses, angles[rows]).backward()  # type: ignore[no-untyped-call]
        optimiser.step()
    guessed = 45 * guesser(shapes(floats([example.landmarks for example in examples]))).detach()
    return [
        replace(example, pose=example.pose or HeadPose(*guess.tolist()))
        for example, guess in zip(examples, guessed, strict=True)
    ]
