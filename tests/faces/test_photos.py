import numpy as np
import pytest
from PIL import Image

from sidelong_faces.arrays import unit_length
from sidelong_faces.errors import PictureError
from sidelong_faces.photos import read_photo
from tests.support import portraits

UNDOING_ORIENTATION = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_90",
    7: "TRANSVERSE",
    8: "ROTATE_270",
}


@pytest.fixture
def image():
    with Image.open(portraits.HOPPER) as opened:
        return opened.convert("RGB")


def cosine(look, other):
    return unit_length(look.embeddings.sum(0)) @ unit_length(other.embeddings.sum(0))


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.heic", "RGB"),
        ("a.avif", "RGB"),
        ("a.webp", "RGB"),
        ("a.JPG", "CMYK"),
        ("a.jpg", "L"),
        ("a.png", "RGBA"),
        ("a.png", "P"),
    ],
)
def test_any_usual_format_gives_the_same_face(name, mode, image, hopper, look_at, tmp_path):
    image.convert(mode).save(tmp_path / name)
    assert cosine(look_at(tmp_path / name), hopper) > 0.85


def test_sixteen_bits_are_scaled_and_not_clipped(image, tmp_path):
    grey = np.asarray(image.convert("L"))
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    np.testing.assert_array_equal(read_photo(tmp_path / "deep.png").pixels[..., 1], grey)


@pytest.mark.parametrize("orientation", UNDOING_ORIENTATION)
def test_a_photo_is_turned_upright(orientation, image, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    image.transpose(Image.Transpose[UNDOING_ORIENTATION[orientation]]).save(
        tmp_path / "turned.png", exif=exif
    )
    np.testing.assert_array_equal(read_photo(tmp_path / "turned.png").pixels, image)


def test_a_huge_photo_and_a_tight_crop_give_the_same_face(image, hopper, look_at, tmp_path):
    image.resize((6400, 7500)).save(tmp_path / "huge.jpg")
    Image.fromarray(hopper.head.aligned()).save(tmp_path / "tight.png")
    assert cosine(look_at(tmp_path / "huge.jpg"), hopper) > 0.9
    assert cosine(look_at(tmp_path / "tight.png"), hopper) > 0.9


def test_a_photo_past_the_limit_is_refused_unread(tmp_path):
    (tmp_path / "vast.ppm").write_bytes(b"P6 12000 12000 255 ")
    with pytest.raises(PictureError, match="120 megapixels"):
        read_photo(tmp_path / "vast.ppm")
