"""Everything that can be set. `tools/settings_page.py` makes the manual's table from it."""

import socket
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    model_validator,
)

from sidelong_daemon.addresses import with_login
from sidelong_daemon.errors import SettingsError
from sidelong_daemon.secret_files import SecretFile, read_secret
from sidelong_faces.choices import (
    AnimatorName,
    Device,
    ModelChoice,
    RecogniserName,
    default_cache_dir,
)

if TYPE_CHECKING:
    from sidelong_daemon.events import RedisAddress

_SHORTEST_KEY, _SHORTEST_PASSWORD = 32, 10

Place = Annotated[Path, AfterValidator(Path.expanduser)]
Text = Annotated[str, Field(min_length=1, max_length=200)]
Fraction = Annotated[float, Field(ge=0, le=1)]
FacePixels = Annotated[int, Field(ge=24, le=1000)]


class _Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, coerce_numbers_to_str=True
    )


class _Guarded(_Section):
    password: SecretStr | None = None
    """Taken as typed, with no URL encoding."""
    password_file: SecretFile | None = None
    """A file that holds the password: a systemd credential's name, or a path."""

    @model_validator(mode="after")
    def _has_one_password(self) -> Self:
        if self.password and self.password_file:
            raise ValueError("give password or password_file, not both")
        return self

    def _password(self) -> str | None:
        if self.password_file:
            return read_secret(self.password_file)
        return self.password.get_secret_value() if self.password else None


class _Login(_Guarded):
    user: str | None = None
    """It and the password replace any in the URL."""

    def _logged_in(self, url: SecretStr) -> str:
        return with_login(url.get_secret_value(), self.user, self._password())


class RedisSettings(_Login):
    """Where events go."""

    url: SecretStr | None = None
    """`redis://`, `rediss://` or `unix://`. Without it, `run` prints its events."""
    sentinels: list[SecretStr] = Field(default_factory=list, max_length=16)
    """The Sentinels' URLs. The host in `url` is then the master's name."""
    cluster: bool = False
    """Whether `url` is a node of a Cluster."""
    other_nodes: list[SecretStr] = Field(default_factory=list, max_length=16)
    """More of the Cluster's URLs, for when that node is down."""
    stream_days: float = Field(default=7, gt=0, le=3650)
    """How long the stream keeps an event."""
    stream_length: int = Field(default=1_000_000, ge=100)
    """About how many events the stream keeps."""
    outbox_events: int = Field(default=200_000, ge=10)
    """How many events may wait on disk for Redis, at about 0.7 kB each."""
    gallery_key_file: SecretFile | None = None
    """Shares the gallery with every box that has this key. Found as `password_file` is."""

    def gallery_key(self) -> str | None:
        """Reads the key file, if there is one."""
        key = read_secret(self.gallery_key_file).strip() if self.gallery_key_file else None
        if key is not None and len(key) < _SHORTEST_KEY:
            raise SettingsError(
                f"{self.gallery_key_file}: too short a key; make one with `openssl rand -hex 32`"
            )
        return key

    def address(self) -> RedisAddress | None:
        """Reads the password file, if there is one."""
        from sidelong_daemon.events import RedisAddress

        if self.url is None:
            return None
        return RedisAddress(
            self._logged_in(self.url),
            tuple(url.get_secret_value() for url in self.sentinels),
            self.cluster,
            tuple(map(self._logged_in, self.other_nodes)),
        )


class MonitoringSettings(_Section):
    """Where `/healthz` and `/metrics` are served, while cameras are watched."""

    host: Text = "127.0.0.1"
    """The address for `/healthz` and `/metrics`, which need no login."""
    port: int = Field(default=9464, ge=0, le=65535)
    """Their port. 0 turns them off."""


class ConsoleSettings(_Guarded):
    """The operator's web console."""

    enabled: bool = False
    """Serves the console while cameras are watched. It needs a password."""
    host: Text = "127.0.0.1"
    """The address to listen on. Beyond loopback, set `certificate_file` too."""
    port: int = Field(default=8440, ge=1, le=65535)
    """The port to listen on."""
    names: list[Text] = Field(default_factory=list, max_length=32)
    """Host names by which browsers may ask for it, besides `localhost` and bare addresses."""
    certificate_file: SecretFile | None = None
    """A PEM file with a certificate and its key, for HTTPS. Found as `password_file` is."""

    def login_password(self) -> str:
        """Reads the password file, if there is one."""
        password = self._password() or ""
        if len(password) < _SHORTEST_PASSWORD:
            raise SettingsError(
                "the console needs a password or password_file, "
                f"of {_SHORTEST_PASSWORD} characters or more"
            )
        return password


class CameraSettings(_Login):
    """A source that `run` watches when it is given none."""

    name: Text
    """What events call it."""
    url: SecretStr
    """An `rtsp://` URL, `/dev/videoN` or a file."""
    labels: dict[str, str] = Field(default_factory=dict)
    """Copied into each of its events."""
    transport: Literal["tcp", "udp"] = "tcp"
    """How RTSP carries the video. UDP loses packets on a busy network."""
    rotation: Literal[0, 90, 180, 270] = 0
    """Degrees clockwise that make the picture upright, after any that the stream asks for."""
    zone: list[tuple[Fraction, Fraction]] | None = Field(default=None, min_length=3, max_length=100)
    """A polygon of `[x, y]`, from 0 to 1 across the upright picture. Faces outside are ignored."""
    min_face_pixels: FacePixels | None = None
    """Replaces the general setting."""

    def address(self) -> str:
        """The URL with its login. Reads the password file, if there is one."""
        return self._logged_in(self.url)


class Settings(_Section):
    """Everything that can be set."""

    gallery: Place = Field(default_factory=lambda: user_data_path("sidelong") / "gallery")
    """The folder of enrolled people."""
    false_name_rate: float = Field(default=0.001, ge=1e-6, le=0.2)
    """The share of passages or photos that may get a wrong name. Lower names fewer people."""
    recogniser: RecogniserName = "sface"
    """The network that embeds faces. AdaFace's weights are for non-commercial research only."""
    recogniser_file: Place | None = None
    """With the recogniser `file`: an ArcFace-style ONNX model, or an AdaFace checkpoint."""
    animator: AnimatorName = "geometric"
    """What turns faces for Pose-TTA. `liveportrait` needs a GPU for live sources."""
    animator_dir: Place | None = None
    """A folder of LivePortrait checkpoints to use in place of the published ones."""
    device: Device = "auto"
    """`cuda` refuses to start without a GPU; `auto` takes one if there is one."""
    models_dir: Place | None = None
    """A folder of model files. Without it they are downloaded from the hub."""
    weights_dir: Place | None = None
    """A folder that replaces Sidelong's own weights, as the training recipe writes it."""
    cache_dir: Place = Field(default_factory=default_cache_dir)
    """Holds downloaded and compiled networks. It may be deleted."""
    decoder: Literal["auto", "software", "nvdec"] = "auto"
    """`auto` takes NVDEC if it decodes a trial frame and `device` is not `cpu`."""
    min_face_pixels: FacePixels = 40
    """The height of the smallest face to name in video. Doubling it quarters the search."""
    views_per_second: float = Field(default=10, gt=0, le=1000)
    """The most synthetic views to render for live sources, all together."""
    event_lifetime_seconds: float = Field(default=5, gt=0, le=3600)
    """How long after its frame a live event may be acted on."""
    node: Text = Field(default_factory=socket.gethostname)
    """What events call this box."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """The least serious message to log."""
    log_format: Literal["text", "json"] = "text"
    """How logs are written."""
    redis: RedisSettings = RedisSettings()
    monitoring: MonitoringSettings = MonitoringSettings()
    console: ConsoleSettings = ConsoleSettings()
    cameras: list[CameraSettings] = Field(default_factory=list, max_length=256)

    @property
    def model_choice(self) -> ModelChoice:
        """The part that `sidelong_faces` needs."""
        return ModelChoice(
            **{field.name: getattr(self, field.name) for field in fields(ModelChoice)}
        )


SECTIONS: dict[int | str, type[_Section]] = {
    "redis": RedisSettings,
    "monitoring": MonitoringSettings,
    "console": ConsoleSettings,
    "cameras": CameraSettings,
}
