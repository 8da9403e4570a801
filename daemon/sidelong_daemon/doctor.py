"""Checks that an installation works, and that the chosen weights do what they should on a photo."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sidelong_daemon.capacity import cameras_that_fit
from sidelong_daemon.engine import Engine
from sidelong_daemon.errors import DeliveryError
from sidelong_faces.animators import Animator, GeometricAnimator
from sidelong_faces.arrays import Floats, Pixels, unit_length
from sidelong_faces.look import Look
from sidelong_faces.pictures import RgbPicture
from sidelong_faces.pose import HeadPose
from sidelong_gallery.tuning import load_tuning

_SAME_FACE_COSINE = 0.6
_ASKED_YAW_DEGREES, _YAW_TOLERANCE_DEGREES, _MIRROR_TOLERANCE_DEGREES = 45, 15, 8
_BORDER_PIXELS = 32


@dataclass(frozen=True)
class Finding:
    """The result of one check."""

    check: str
    passed: bool
    detail: str


def check_installation(engine: Engine) -> Iterator[Finding]:
    """The models have loaded by now, which is the first check."""
    models, settings = engine.models, engine.settings
    recogniser = models.analyser.recogniser
    grey = np.full((1, 112, 112, 3), 128, np.uint8)
    finite = bool(np.isfinite(recogniser.embed(grey)).all())
    yield Finding("models", finite, f"{recogniser.name} on {models.device}")

    engine.matcher()  # Raises if the gallery is another recogniser's, or the GPU's index is wrong.
    yield Finding(
        "gallery",
        passed=True,
        detail=f"{engine.store.count_people()} enrolled in {settings.gallery}",
    )
    measured = load_tuning(engine.store, models).measured
    guess = "a strict guess, which names fewer people; run `sidelong calibrate`"
    yield Finding("calibration", passed=True, detail="measured" if measured else guess)

    busy, quiet = cameras_that_fit(models.analyser, settings.min_face_pixels)
    detail = f"about {busy} cameras at 720p with people passing all the time, or {quiet} quiet ones"
    yield Finding("capacity", passed=True, detail=detail)

    if address := settings.redis.address():
        try:
            address.check()
        except DeliveryError as error:
            yield Finding("redis", passed=False, detail=str(error))
        else:
            yield Finding("redis", passed=True, detail="answers")


def check_on_photo(engine: Engine, look: Look) -> Iterator[Finding]:
    """Wrong weights, colour orders and signs all run without an error. These checks show them."""
    recogniser, studio = engine.models.analyser.recogniser, engine.models.studio
    own, flipped = unit_length(look.embeddings)
    blank = unit_length(recogniser.embed(np.full((1, 112, 112, 3), 128, np.uint8))[0, 0])
    mirror, nothing = float(own @ flipped), float(own @ blank)
    yield Finding(
        "the recogniser knows a mirror image",
        mirror >= _SAME_FACE_COSINE > nothing,
        f"cosine {mirror:.2f}, and {nothing:.2f} with a blank picture",
    )
    if studio:
        yield from _check_animator(engine, studio.animator, look, own)


def _check_animator(
    engine: Engine, animator: Animator, look: Look, embedding: Floats
) -> Iterator[Finding]:
    pose, opposite = animator.driving_pose(look.head), animator.driving_pose(look.head.mirrored())
    asked = HeadPose(-_ASKED_YAW_DEGREES if look.pose.yaw_degrees < 0 else _ASKED_YAW_DEGREES)
    unturned, turned = animator.turn([(look.head, pose), (look.head, asked)])

    check = "a face rendered at its own pose keeps its identity"
    if unturned is None:
        yield Finding(check, passed=False, detail="the render shows no face")
    else:
        cosine = float(
            embedding @ unit_length(engine.models.analyser.recogniser.embed(unturned[None])[0, 0])
        )
        yield Finding(check, cosine >= _SAME_FACE_COSINE, f"cosine {cosine:.2f}")

    reached = None if turned is None else _yaw_of(engine, turned)
    # The geometric animator only hints at a turn, by design.
    if not isinstance(animator, GeometricAnimator):
        check = "a turned face reaches the asked yaw"
        passed = reached is not None and abs(reached - asked.yaw_degrees) <= _YAW_TOLERANCE_DEGREES
    else:
        check = "a turned face is still a face"
        passed = reached is not None
    detail = (
        "the render shows no face"
        if reached is None
        else f"{reached:+z.0f}° for {asked.yaw_degrees:+z.0f}°"
    )
    yield Finding(check, passed, detail)

    negated = abs(pose.yaw_degrees + opposite.yaw_degrees) <= _MIRROR_TOLERANCE_DEGREES
    yield Finding(
        "mirroring negates yaw",
        negated,
        f"{pose.yaw_degrees:+z.0f}° and {opposite.yaw_degrees:+z.0f}°",
    )


def _yaw_of(engine: Engine, crop: Pixels) -> float | None:
    padded = np.pad(crop, ((_BORDER_PIXELS,), (_BORDER_PIXELS,), (0,)))
    sightings = engine.models.analyser.sightings(RgbPicture(padded))
    return sightings[0].face.pose.yaw_degrees if sightings else None
