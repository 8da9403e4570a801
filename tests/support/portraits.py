"""Two public-domain portraits, and clips made of them."""

from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np
from PIL import Image

from sidelong_daemon.video.encoding import write_clip

HOPPER = Path(files("matplotlib") / "mpl-data/sample_data/grace_hopper.jpg")
COLLINS = Path(files("skimage") / "data/astronaut.png")
_HEADS = {HOPPER: (116, 60, 416, 400), COLLINS: (135, 15, 315, 219)}


@cache
def head(portrait, height=170):
    with Image.open(portrait) as image:
        return image.convert("RGB").crop(_HEADS[portrait]).resize((height * 15 // 17, height))


def scene(*placed, size=(640, 360)):
    """Each of `placed` is (portrait, left, top) and perhaps a height. Later ones are in front."""
    picture = Image.new("RGB", size, (110, 120, 130))
    for portrait, left, top, *height in placed:
        picture.paste(head(portrait, *height), (round(left), round(top)))
    return picture


def film(path, seconds, cast, rate=25):
    """`cast(t)` gives what `scene` takes."""
    with write_clip(path) as writer:
        for moment in np.arange(round(seconds * rate)) / rate:
            writer.write(np.asarray(scene(*cast(moment))), moment)
    return path
