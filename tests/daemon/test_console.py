"""The console's HTTP API and its guards."""

import csv
import re
import socket
import ssl
import subprocess

import httpx2
import pytest
from fastapi.testclient import TestClient

from rig.daemon import Daemon
from rig.process import free_port
from sidelong_daemon.configuration import load_settings
from sidelong_daemon.console.backstage import Backstage
from sidelong_daemon.console.server import console_app
from sidelong_daemon.delivery.sinks import ListSink, RecentEvents
from sidelong_daemon.engine import Engine
from sidelong_daemon.service.health import health_of
from sidelong_gallery.store import Store
from tests.support.events import naming
from tests.support.needs import program
from tests.support.portraits import COLLINS, HOPPER

PASSWORD = "correct hörse"  # noqa: S105 - It guards a test's own server.


@pytest.fixture
def backstage(models, gallery):
    settings = load_settings(None, {"console": {"password": PASSWORD, "names": ["Gate.example"]}})
    engine, recent = Engine(settings, models, Store(gallery)), RecentEvents(ListSink())
    with engine.pipeline([], recent) as pipeline:
        yield Backstage(engine, lambda: health_of(pipeline, None, "cpu"), recent)


@pytest.fixture
def stranger(backstage):
    app = console_app(backstage, backstage.shared_engine.settings.console)
    return TestClient(app, "http://localhost:8440", follow_redirects=False)


@pytest.fixture
def operator(stranger):
    assert stranger.post("/login", data={"password": PASSWORD}).status_code == 303
    return stranger


def enrol(client, name, *photos, **fields):
    files = [
        ("photos", (path.name, path.read_bytes()) if hasattr(path, "name") else path)
        for path in photos
    ]
    return client.post("/api/people", data={"name": name, **fields}, files=files)


def test_every_route_but_login_and_health_refuses_a_stranger(stranger):
    described = stranger.app.openapi()["paths"]
    routes = {(method.upper(), path) for path, methods in described.items() for method in methods}
    for route in stranger.app.routes:
        for each in getattr(getattr(route, "original_router", None), "routes", [route]):
            routes |= {(method, each.path) for method in getattr(each, "methods", None) or ["GET"]}
    routes.add(("GET", "/static/console.js"))
    answered = {
        (method, path): reply.status_code
        for method, path in routes
        if (reply := stranger.request(method, re.sub(r"{\w+}", "x", path))).status_code != 401
    }
    assert len(routes) > 18
    assert answered == {("GET", "/"): 303, ("GET", "/login"): 200, ("GET", "/healthz"): 503}
    assert stranger.get("/healthz").json() == {"healthy": False}


def test_a_session_is_private_to_its_site_and_ends(stranger, monkeypatch):
    cookie = stranger.post("/login", data={"password": PASSWORD}).headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=strict" in cookie
    assert "/api/people" in stranger.get("/api/openapi.json").json()["paths"]
    with monkeypatch.context() as tomorrow:
        tomorrow.setattr("sidelong_daemon.console.access.uptime", lambda: 1e12)
        assert stranger.get("/api/status").status_code == 401
    stranger.post("/logout")
    assert (
        stranger.get("/api/status", headers={"cookie": cookie.partition(";")[0]}).status_code == 401
    )


def test_guessing_is_stopped_for_a_while(stranger, monkeypatch):
    tries = [stranger.post("/login", data={"password": each}) for each in [*"abcde", PASSWORD]]
    assert [reply.status_code for reply in tries] == [401] * 5 + [429]
    monkeypatch.setattr("sidelong_daemon.console.access.uptime", lambda: 1e12)
    assert stranger.post("/login", data={"password": PASSWORD}).status_code == 303


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "rebound.example:8440"}, 421),
        ({"host": "localhost.rebound.example"}, 421),
        ({"host": "[::1"}, 421),
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://localhost:9000"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
        ({"host": "gate.example", "origin": "https://gate.example"}, 204),
        ({"host": "[::1]:8440", "sec-fetch-site": "same-origin"}, 204),
    ],
)
def test_only_the_consoles_own_pages_can_act(headers, status, operator, gallery):
    person_id = enrol(operator, "Grace", HOPPER).json()["person_id"]
    headers = headers | {"cookie": "; ".join(map("=".join, operator.cookies.items()))}
    assert operator.delete(f"/api/people/{person_id}", headers=headers).status_code == status
    assert Store(gallery).count_people() == (status != 204)


def test_uploads_have_limits(operator):
    assert operator.post("/api/people", headers={"content-length": "100000001"}).status_code == 413
    assert operator.post("/api/people", content=iter([b"no length"])).status_code == 411
    assert operator.post("/login", data={"password": "x" * 5000}).status_code == 413
    assert "at most 50" in enrol(operator, "A", *[("a.jpg", b"a")] * 51).json()["detail"]


def test_each_photo_gets_its_verdict_under_its_own_name(operator, sidelong):
    photos = (
        ("../../good.jpg", HOPPER.read_bytes()),
        ("notes.jpg", b"text"),
        ("..", b""),
        ("list.mp4", b"ffconcat version 1.0"),
    )
    outcome = enrol(operator, "Grace", *photos, consent="form 12", expires="2099-01-01").json()
    assert outcome["added"] == ["good.jpg"]
    assert [line.partition(": not a picture")[0] for line in outcome["refusals"]] == [
        "notes.jpg",
        "photo",
        "list.mp4",
    ]
    assert sidelong("people", "--json").records[0]["consent"] == "form 12"
    assert sidelong("people", "log", "--json").records[0]["actor"] == "the console"
    assert "not a date" in enrol(operator, "A", COLLINS, expires="soon").json()["detail"]


def test_a_person_is_shown_changed_and_erased(operator, backstage):
    person_id = enrol(operator, "Grace", HOPPER).json()["person_id"]
    path = f"/api/people/{person_id}"
    backstage.recent.publish(naming(0, person="Grace", person_id=person_id))
    [template] = operator.get(path).json()["templates"]
    assert operator.get(
        f"{path}/photo", params={"template_id": template["template_id"]}
    ).content.startswith(b"\xff\xd8")
    assert [view["yaw_degrees"] for view in operator.get(f"{path}/views").json()] == [
        -45,
        -30,
        30,
        45,
    ]
    assert operator.get(f"{path}/export").content.startswith(b"PK")
    assert operator.delete(f"{path}/templates/{template['template_id']}").status_code == 400
    assert operator.patch(path, json={"name": " "}).status_code == 400
    assert operator.patch(path, json={"name": "Admiral", "expires": "2001-01-01"}).json()["expired"]
    assert operator.get("/api/events").json()[0]["person"] == "Admiral"
    operator.delete(path)
    assert operator.get("/api/events").json()[0]["person"] is None
    assert {operator.get(path + part).status_code for part in ("", "/photo", "/views")} == {404}


def test_people_come_in_pages_and_stay_text_in_a_spreadsheet(operator, gallery):
    store, awkward = Store(gallery), ["=1+1", "@SUM(A1)", "a;=1+1", '<script>"']
    for name in [*awkward, *(f"person {number:02}" for number in range(60))]:
        store.create({"name": name, "consent": "-1+1"})
    first, second = (
        operator.get("/api/people", params={"search": "PERS", "skipped": n}).json() for n in (0, 48)
    )
    assert (len(first["people"]), first["has_more"], len(second["people"]), second["has_more"]) == (
        48,
        True,
        12,
        False,
    )
    rows = list(
        csv.DictReader(operator.get("/api/people.csv").content.decode("utf-8-sig").splitlines())
    )
    assert [row["name"] for row in rows[:4]] == ['<script>"', "'=1+1", "'@SUM(A1)", "a;'=1+1"]
    assert rows[0]["consent"] == "'-1+1"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "needs a password"),
        ({"password": "short"}, "10 characters"),
        ({"password": PASSWORD, "certificate_file": "none.pem"}, "none.pem"),
    ],
)
def test_it_does_not_start_unprotected(settings, cause, tmp_path):
    with pytest.raises(RuntimeError, match=cause):
        Daemon(tmp_path, console={"enabled": True, "port": free_port(), **settings}).start()


def test_it_listens_on_loopback_alone_and_can_speak_https(tmp_path):
    pem, port = tmp_path / "console.pem", free_port()
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [program("openssl"), *request.split(), "-keyout", pem, "-out", pem],
        check=True,
        capture_output=True,
    )
    with Daemon(
        tmp_path,
        console={"enabled": True, "port": port, "password": PASSWORD, "certificate_file": str(pem)},
    ):
        trust = ssl.create_default_context(cafile=pem)
        reply = httpx2.post(
            f"https://127.0.0.1:{port}/login",
            data={"password": PASSWORD},
            verify=trust,
            trust_env=False,
        )
        assert "Secure" in reply.headers["set-cookie"]
        socket.create_server(
            ("127.0.0.2", port)
        ).close()  # It would clash with one on all addresses.
