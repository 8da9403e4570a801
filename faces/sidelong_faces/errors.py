"""The failures that a user can put right. Each message is one line: what, why, and the remedy."""


class SidelongError(Exception):
    """The base of every expected failure."""


class ModelError(SidelongError):
    """A model file is missing or wrong, or the device cannot run it."""


class PictureError(SidelongError):
    """A file cannot be read as a picture, or shows no face that can be used."""
