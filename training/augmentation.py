"""Makes a clean photo look like a frame from a security camera."""

import cv2
import numpy as np

from sidelong_faces.arrays import Floats, Pixels

_BORDERS = (cv2.BORDER_CONSTANT, cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT)


def crop_with_background(
    pixels: Pixels, window: Floats, side: int, random: np.random.Generator
) -> Pixels:
    """A warp whose outside varies, since CFP's photos end where a camera's frame goes on."""
    colour = random.uniform(0, 255, 3) * (random.random() < 0.4)
    border = _BORDERS[random.integers(len(_BORDERS))]
    crop = cv2.warpAffine(
        pixels, window, (side, side), borderMode=border, borderValue=colour.tolist()
    )
    return np.asarray(crop)


def degraded(crop: Pixels, random: np.random.Generator, coarsest: float) -> Pixels:
    """Other light, and often noise and compression at down to `coarsest` of the resolution."""
    side = len(crop)
    levels = np.linspace(0, 1, 256)[:, None] ** np.exp(random.normal(0, 0.25))
    gains = random.uniform(0.6, 1.15) * random.uniform(0.88, 1.12, 3)
    image = cv2.LUT(crop, np.clip(255 * levels * gains, 0, 255).astype(np.uint8)[:, None])
    if random.random() < 0.6:
        small = round(side * random.uniform(coarsest, 1))
        image = cv2.resize(image, (small, small), interpolation=cv2.INTER_AREA)
        if random.random() < 0.3:
            image = cv2.blur(image, (3, 1))
        noise = random.standard_normal((small, small, 1), np.float32) * random.uniform(0, 6)
        image = np.clip(image + noise, 0, 255).astype(np.uint8)
        _, jpeg = cv2.imencode(
            ".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(35, 95))]
        )
        image = cv2.resize(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)), (side, side))
    return np.asarray(image)
