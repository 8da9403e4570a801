"""Turns a look into a stored template, and back."""

import io
import secrets
from dataclasses import asdict, dataclass, replace

import numpy as np
from PIL import Image

from sidelong_faces.arrays import Floats, Pixels, floats
from sidelong_faces.face import HEAD_SIDE, Face
from sidelong_faces.look import Look, Turn
from sidelong_faces.models import Models
from sidelong_faces.photos import decode_photo
from sidelong_faces.pictures import Bounds, Size, whole
from sidelong_faces.pose import HeadPose
from sidelong_faces.recognition import Recogniser
from sidelong_gallery.records import Person, TemplateRecord, ViewRow
from sidelong_gallery.store import Store

_STORED_FLOAT = "<f4"
_JPEG_QUALITY = 95


@dataclass(frozen=True, eq=False)
class Template:
    """An enrolled look."""

    id: str
    person: Person
    label: str
    """The name of the file that it came from."""
    look: Look


@dataclass(frozen=True)
class _JpegCrop:
    """Stays compressed, since most templates never need a synthetic view."""

    jpeg: bytes
    size: Size = (HEAD_SIDE, HEAD_SIDE)

    def region(self, bounds: Bounds, size: Size) -> Pixels:
        return decode_photo(io.BytesIO(self.jpeg), "a template's crop").region(bounds, size)


def _jpeg(head: Face) -> bytes:
    if isinstance(head.picture, _JpegCrop):
        return head.picture.jpeg
    file = io.BytesIO()
    Image.fromarray(whole(head.picture)).save(file, "JPEG", quality=_JPEG_QUALITY)
    return file.getvalue()


def compressed(head: Face) -> Face:
    """A head crop as it would come back from the store, in a tenth of the memory."""
    return Face(_JpegCrop(_jpeg(head)), head.landmarks, head.pose)


def packed(values: Floats) -> bytes:
    """An array as it is stored."""
    return values.astype(_STORED_FLOAT).tobytes()


def unpacked(data: bytes, *shape: int) -> Floats:
    """The array that `packed` stored."""
    return floats(np.frombuffer(data, _STORED_FLOAT).reshape(shape))


def record_of(
    look: Look, label: str, digest: str, models: Models, merit: float = 1.0
) -> TemplateRecord:
    """What is stored of a look: enough to embed it again without the photo."""
    return TemplateRecord(
        id=secrets.token_hex(8),
        label=label,
        digest=digest,
        merit=merit,
        **asdict(look.pose),
        recogniser=models.analyser.recogniser.name,
        alignment=models.alignment,
        landmarks=packed(look.head.landmarks),
        embeddings=packed(look.embeddings),
        jpeg=_jpeg(look.head),
    )


def head_of(record: TemplateRecord) -> Face:
    """The stored head crop."""
    pose = HeadPose(record.yaw_degrees, record.pitch_degrees, record.roll_degrees)
    return Face(_JpegCrop(record.jpeg), unpacked(record.landmarks, 5, 2), pose)


def look_of(record: TemplateRecord) -> Look:
    """The stored look, without synthetic views."""
    return Look(head_of(record), unpacked(record.embeddings, 2, -1))


def view_rows(look: Look) -> list[ViewRow]:
    """A look's synthetic views as they are stored."""
    return [(*turn, None if view is None else packed(view)) for turn, view in look.views.items()]


def load_template(store: Store, number: int, animator: str | None) -> Template | None:
    """A template with the views that `animator` prepared for it, unless it has been erased."""
    found = store.template(number)
    if found is None:
        return None
    person, record = found
    views = {
        Turn(bool(mirrored), yaw, pitch): None if view is None else unpacked(view, 2, -1)
        for mirrored, yaw, pitch, view in (store.views(number, animator) if animator else [])
    }
    return Template(record.id, person, record.label, replace(look_of(record), views=views))


def reembedded(records: list[TemplateRecord], recogniser: Recogniser) -> list[TemplateRecord]:
    """The records, those of another recogniser being embedded again from their crops."""
    crops = [
        head_of(record).aligned() for record in records if record.recogniser != recogniser.name
    ]
    embeddings = iter(recogniser.embed(np.stack(crops)) if crops else ())
    return [
        record
        if record.recogniser == recogniser.name
        else record._replace(recogniser=recogniser.name, embeddings=packed(next(embeddings)))
        for record in records
    ]
