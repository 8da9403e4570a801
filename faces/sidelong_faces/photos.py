"""Reads photos as cameras and phones save them."""

import warnings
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
    try:
        with path.open("rb") as file:
            return decode_photo(file, str(path))
    except OSError as error:
        raise PictureError(f"{path}: {error.strerror}") from error


def decode_photo(file: BinaryIO, label: str) -> RgbPicture:
    """As `read_photo`, from an open file that errors will call `label`."""
    too_large = f"{label}: larger than the limit of {MAX_MEGAPIXELS} megapixels"
    try:
        with Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > MAX_MEGAPIXELS * 1e6:
                raise PictureError(too_large)
            ImageOps.exif_transpose(image, in_place=True)
            return RgbPicture(np.asarray(_as_rgb(image)))
    except Image.DecompressionBombError as error:
        raise PictureError(too_large) from error
    except UnidentifiedImageError as error:
        raise PictureError(f"{label}: not a picture in a known format") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise PictureError(f"{label}: damaged picture ({error})") from error


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16 bits to white.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
