"""The daemon's own expected failures."""

from sidelong_faces.errors import SidelongError


class SettingsError(SidelongError):
    """A setting is unknown or out of range, or the settings file cannot be read."""


class VideoError(SidelongError):
    """A source cannot be opened or read to its end, or a clip cannot be written."""


class DeliveryError(SidelongError):
    """Redis cannot be reached, or refuses what it is asked."""
