"""Turns the settings' cameras, or addresses from the command line, into sources."""

from collections import Counter
from dataclasses import replace

from sidelong_daemon.errors import SettingsError
from sidelong_daemon.settings import CameraSettings, Settings
from sidelong_daemon.video.hardware import nvdec_works
from sidelong_daemon.video.source import Source
from sidelong_faces.runtime.base import has_nvidia_driver


def configured_sources(settings: Settings) -> list[Source]:
    """Passwords are read now, so a missing one is an error before anything changes."""
    for name, uses in Counter(camera.name for camera in settings.cameras).items():
        if uses > 1:
            raise SettingsError(f"two cameras are called {name!r}; give each its own name")
    return [_source(camera, settings) for camera in settings.cameras]


def configured_source(name: str, settings: Settings) -> Source:
    """The camera of this name."""
    for camera in settings.cameras:
        if camera.name == name:
            return _source(camera, settings)
    raise SettingsError(
        f"no camera is called {name!r}; there are {[c.name for c in settings.cameras]}"
    )


def sources_at(addresses: list[str], settings: Settings) -> list[Source]:
    """Each is named after its address, and numbered if that is not enough."""
    uses: Counter[str] = Counter()
    sources = []
    for source in map(Source.at, addresses):
        uses[source.name] += 1
        name = source.name if uses[source.name] == 1 else f"{source.name} ({uses[source.name]})"
        sources.append(
            replace(
                source,
                name=name,
                min_face_pixels=settings.min_face_pixels,
                nvdec=_uses_nvdec(settings),
            )
        )
    return sources


def _source(camera: CameraSettings, settings: Settings) -> Source:
    return Source(
        camera.address(),
        camera.name,
        camera.labels,
        transport=camera.transport,
        rotation_degrees=camera.rotation,
        zone=tuple(camera.zone or ()),
        min_face_pixels=camera.min_face_pixels or settings.min_face_pixels,
        nvdec=_uses_nvdec(settings),
    )


def _uses_nvdec(settings: Settings) -> bool:
    if settings.decoder == "nvdec" and not nvdec_works():
        raise SettingsError(
            "decoder is nvdec, but it cannot decode here; check the driver, or choose auto"
        )
    if settings.decoder == "auto":
        return settings.device != "cpu" and has_nvidia_driver() and nvdec_works()
    return settings.decoder == "nvdec"
