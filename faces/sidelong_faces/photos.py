"""Reads photos as cameras and phones save them."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from sidelong_faces.errors import PictureError
from sidelong_faces.pictures import RgbPicture

MAX_MEGAPIXELS = 120
# Naming the formats keeps Pillow from handing a file to an outside program, as it does for EPS.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM")

register_heif_opener()
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # We have our own limit.


def read_photo(path: Path) -> RgbPicture:
    """The photo at `path`, upright, as 8-bit RGB."""
    return decode_photo(path, str(path))


def decode_photo(file: Path | BinaryIO, label: str) -> RgbPicture:
    """As `read_photo`, from a file that errors will call `label`."""
    with _opened(file, label) as image:
        ImageOps.exif_transpose(image, in_place=True)
        return RgbPicture(np.asarray(_as_rgb(image)))


def header_fault(path: Path) -> PictureError | None:
    """What `read_photo` would raise, if the first bytes show it already."""
    try:
        with _opened(path, str(path)):
            return None
    except PictureError as error:
        return error


@contextmanager
def _opened(file: Path | BinaryIO, label: str) -> Iterator[Image.Image]:
    too_large = f"{label}: larger than the limit of {MAX_MEGAPIXELS} megapixels; scale it down"
    try:
        with Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > MAX_MEGAPIXELS * 1e6:
                raise PictureError(too_large)
            yield image
    except Image.DecompressionBombError as error:
        raise PictureError(too_large) from error
    except UnidentifiedImageError as error:
        raise PictureError(f"{label}: not a picture in a known format; save it as JPEG") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or f"damaged picture ({error}); copy it again"
        raise PictureError(f"{label}: {cause}") from error


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16 bits to white.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
