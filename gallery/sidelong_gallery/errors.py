"""The gallery's own expected failures."""

from sidelong_faces.errors import SidelongError


class GalleryError(SidelongError):
    """The gallery cannot be read or written, or a request does not fit what it holds."""


class DataError(SidelongError):
    """A data set for evaluation, training or calibration is malformed or too small."""
