"""A picture of the views that Pose-TTA compared."""

from pathlib import Path

from PIL import Image, ImageDraw

from sidelong_faces.errors import PictureError
from sidelong_faces.pictures import mirrored
from sidelong_faces.pose_tta import Comparison
from sidelong_faces.views import Studio

_SIDE, _CAPTION_HEIGHT = 224, 28


def save_contact_sheet(comparison: Comparison, studio: Studio | None, path: Path) -> None:
    """A column for each aligned face, above its mirror image."""
    source, driving = comparison.roles.source, comparison.roles.driving
    turn = comparison.turn
    columns = {
        f"source, yaw {source.pose.yaw_degrees:+.0f}": source.head.aligned(),
        "synthetic": studio.pictures([(source, turn)])[0] if studio and turn else None,
        f"driving, yaw {driving.pose.yaw_degrees:+.0f}": driving.head.aligned(),
    }
    shown = {caption: crop for caption, crop in columns.items() if crop is not None}
    sheet = Image.new("RGB", (_SIDE * len(shown), _CAPTION_HEIGHT + 2 * _SIDE), "white")
    for column, (caption, crop) in enumerate(shown.items()):
        ImageDraw.Draw(sheet).text((column * _SIDE + 6, 5), caption, "black", font_size=16)
        for row, view in enumerate((crop, mirrored(crop))):
            place = column * _SIDE, _CAPTION_HEIGHT + row * _SIDE
            sheet.paste(Image.fromarray(view).resize((_SIDE, _SIDE)), place)
    try:
        sheet.save(path)
    except ValueError as error:
        raise PictureError(f"{path}: name a file that ends in .png or .jpg") from error
    except OSError as error:
        raise PictureError(f"{path}: {error.strerror or error}") from error
