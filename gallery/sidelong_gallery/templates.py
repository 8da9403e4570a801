"""Turns a look into a stored template, and back."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from sidelong_faces.arrays import Floats, Pixels, floats
from sidelong_faces.face import HEAD_SIDE, Face
from sidelong_faces.look import Look, Turn
from sidelong_faces.photos import decode_photo
from sidelong_faces.pictures import Bounds, Size, whole
from sidelong_faces.pose import HeadPose
from sidelong_faces.recognition import Recogniser
from sidelong_gallery.store import Person, Store, TemplateRecord, ViewRow

_STORED_FLOAT = "<f4"
_JPEG_QUALITY = 95


@dataclass(frozen=True, eq=False)
class Template:
    """An enrolled look."""

    id: int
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
    look: Look, label: str, digest: str, recogniser: str, alignment: str
) -> TemplateRecord:
    """What is stored of a look: enough to embed it again without the photo."""
    pose = look.pose
    return TemplateRecord(
        *(label, digest, pose.yaw_degrees, pose.pitch_degrees, pose.roll_degrees),
        *(recogniser, alignment, packed(look.embeddings), _jpeg(look.head)),
        packed(look.head.landmarks),
    )


def head_of(record: TemplateRecord) -> Face:
    """The stored head crop."""
    pose = HeadPose(record.yaw_degrees, record.pitch_degrees, record.roll_degrees)
    return Face(_JpegCrop(record.jpeg), unpacked(record.landmarks, 5, 2), pose)


def view_rows(look: Look) -> list[ViewRow]:
    """A look's synthetic views as they are stored."""
    return [(*turn, None if view is None else packed(view)) for turn, view in look.views.items()]


def load_template(store: Store, template_id: int, animator: str | None) -> Template | None:
    """A template with the views that `animator` prepared for it, unless it has been erased."""
    found = store.template(template_id)
    if found is None:
        return None
    person, record = found
    views = {
        Turn(bool(mirrored), yaw, pitch): None if view is None else unpacked(view, 2, -1)
        for mirrored, yaw, pitch, view in (store.views(template_id, animator) if animator else [])
    }
    look = Look(head_of(record), unpacked(record.embeddings, 2, -1), views)
    return Template(template_id, person, record.label, look)


def reembed_all(store: Store, recogniser: Recogniser) -> int:
    """Embed the stored crops of other recognisers' templates again. Returns how many there were."""
    return store.reembed(
        recogniser.name, lambda record: packed(recogniser.embed(head_of(record).aligned()[None])[0])
    )
