"""The routes that show cameras and events."""

from dataclasses import dataclass
from http import HTTPStatus

from fastapi import APIRouter, HTTPException, Response

from sidelong_daemon.console.backstage import Backstage, inline, jpeg_of
from sidelong_daemon.events import Event
from sidelong_daemon.marks import Mark
from sidelong_daemon.service.health import Health
from sidelong_faces.pictures import whole

_LONGEST_SIDE = 640


@dataclass(frozen=True)
class LiveView:
    """A reduced picture as a data URL. Boxes are in the pixels of the full one, of this size."""

    picture: str
    size: tuple[int, int]
    marks: list[Mark]


def watching_api(backstage: Backstage) -> APIRouter:
    """Browsers ask for each picture, so a slow one simply gets fewer."""
    router = APIRouter(tags=["watching"])

    @router.get("/healthz")
    def is_healthy(response: Response) -> dict[str, bool]:
        """Needs no login, and so says no more than this."""
        healthy = backstage.health().healthy
        response.status_code = HTTPStatus.OK if healthy else HTTPStatus.SERVICE_UNAVAILABLE
        return {"healthy": healthy}

    @router.get("/api/status")
    def status() -> Health:
        """The box and each camera."""
        return backstage.health()

    @router.get("/api/live")
    def live_view(camera: str) -> LiveView:
        """The camera's next analysed frame."""
        known = camera in backstage.health().cameras
        if not (snapshot := backstage.viewfinder.next_of(camera) if known else None):
            raise HTTPException(HTTPStatus.NOT_FOUND, "that camera shows no picture")
        picture = snapshot.picture
        pixels = whole(picture, min(1, _LONGEST_SIDE / max(picture.size)))
        return LiveView(inline(jpeg_of(pixels)), picture.size, snapshot.marks)

    @router.get("/api/events")
    def recent_events() -> list[Event]:
        """The latest, newest first, under the names that people have now. The erased have none."""
        with backstage.engine() as engine:
            events = backstage.recent.newest_first()
            people = {id: engine.store.having(id=id) for id in {e.person_id for e in events} if id}
        return [
            event.model_copy(update={"person": found[0].name})
            if (found := people.get(event.person_id or ""))
            else event
            for event in events
        ]

    return router
