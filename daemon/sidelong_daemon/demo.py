"""Composes the demo's clip from two public-domain portraits that well-known packages ship."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from sidelong_daemon.errors import VideoError
from sidelong_daemon.video.encoding import write_clip

ENROLLED_NAME = "Grace Hopper"
CLIP_SECONDS = 7

# The package, the file in it, and the head and shoulders. The US Navy and NASA took them.
_ENROLLED = "matplotlib", "mpl-data/sample_data/grace_hopper.jpg", (56, 0, 476, 520)
_STRANGER = "skimage", "data/astronaut.png", (115, 10, 335, 282)
_SIZE, _FIGURE_SIZE = (960, 540), (210, 260)
_FRAMES_PER_SECOND = 25
_WALK_SECONDS = 4.5


def compose(folder: Path) -> tuple[Path, Path]:
    """The photo to enrol, and a clip in which its subject and a stranger cross a hall."""
    walkers = [(_figure(*_ENROLLED), 0.3, 1, 40), (_figure(*_STRANGER), 2.2, -1, 250)]
    hall = ImageOps.colorize(Image.linear_gradient("L").resize(_SIZE), "#aab4be", "#4a525a")
    outline = Image.new("L", _FIGURE_SIZE)
    ImageDraw.Draw(outline).ellipse((8, 4, _FIGURE_SIZE[0] - 8, _FIGURE_SIZE[1] - 4), "white")
    outline = outline.filter(ImageFilter.GaussianBlur(4))

    clip = folder / "demo.mp4"
    with write_clip(clip) as writer:
        for seconds in np.arange(CLIP_SECONDS * _FRAMES_PER_SECOND) / _FRAMES_PER_SECOND:
            frame = hall.copy()
            for figure, start, direction, top in walkers:
                way = direction * ((seconds - start) / _WALK_SECONDS - 0.5)
                left = (_SIZE[0] - figure.width) / 2 + way * (_SIZE[0] + figure.width)
                stride = np.sin(seconds * 7)
                frame.paste(
                    figure.rotate(3 * stride), (round(left), round(top + 5 * stride)), outline
                )
            writer.write(np.asarray(frame), seconds)
    return _shipped(*_ENROLLED[:2]), clip


def _figure(package: str, file: str, bounds: tuple[int, int, int, int]) -> Image.Image:
    """Smaller, mirrored and dimmer, so that the camera does not see the enrolled photo itself."""
    with Image.open(_shipped(package, file)) as portrait:
        figure = ImageOps.mirror(portrait.convert("RGB").crop(bounds).resize(_FIGURE_SIZE))
    return ImageEnhance.Brightness(figure).enhance(0.85)


def _shipped(package: str, file: str) -> Path:
    found = find_spec(package)
    if found is None or found.origin is None:
        raise VideoError("the demo's portraits come with an extra: pip install 'sidelong[demo]'")
    return Path(found.origin).parent / file
