"""Who may use the console: its login, and the checks that every request passes first."""

import hmac
import secrets
from collections import deque
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import JSONResponse, RedirectResponse

from sidelong_daemon.clock import uptime
from sidelong_daemon.settings import ConsoleSettings

COOKIE = "sidelong_session"
SESSION_SECONDS = 12 * 3600
MAX_UPLOAD_MEGABYTES = 100
OPEN_PATHS = ("/login", "/healthz")
_MOST_SESSIONS = 100
_MOST_FAILURES, _FAILURE_SECONDS = 5, 300
_REMEMBERED_FAILURES = 200
_LOGIN_BYTES = 4096
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none';"
    " form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Access:
    """It belongs to the server's event loop. Sessions are in memory, so a restart ends them."""

    def __init__(self, settings: ConsoleSettings) -> None:
        self._password = settings.login_password().encode()
        self._names = {"localhost", settings.host.lower(), *map(str.lower, settings.names)}
        self._sessions: dict[str, float] = {}
        self._failures: deque[tuple[float, str]] = deque(maxlen=_REMEMBERED_FAILURES)

    def is_locked_out(self, address: str) -> bool:
        """Whether there have been too many wrong passwords of late, from here or in all."""
        recent = [source for at, source in self._failures if uptime() - at < _FAILURE_SECONDS]
        return recent.count(address) >= _MOST_FAILURES or len(recent) == _REMEMBERED_FAILURES

    def log_in(self, address: str, password: str) -> str | None:
        """A new session's token, if the password is right."""
        if not hmac.compare_digest(password.encode(), self._password):
            self._failures.append((uptime(), address))
            return None
        if len(self._sessions) == _MOST_SESSIONS:
            del self._sessions[next(iter(self._sessions))]
        self._sessions[token := secrets.token_urlsafe()] = uptime() + SESSION_SECONDS
        return token

    def log_out(self, request: Request) -> None:
        """End the request's session."""
        self._sessions.pop(request.cookies.get(COOKIE, ""), None)

    async def guard(
        self, request: Request, proceed: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        """Runs before any route, and before any body is read."""
        response = self._refusal(request) or await proceed(request)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    def _refusal(self, request: Request) -> Response | None:
        path, headers = request.scope["path"], request.headers
        if not self._is_own(headers.get("host", "")):
            return _refused(
                HTTPStatus.MISDIRECTED_REQUEST, "unknown host; list it in console.names"
            )
        if _is_cross_site(request):
            return _refused(HTTPStatus.FORBIDDEN, "requests from other sites are refused")
        if (
            path not in OPEN_PATHS
            and self._sessions.get(request.cookies.get(COOKIE, ""), 0) < uptime()
        ):
            if path == "/":
                return RedirectResponse("/login", HTTPStatus.SEE_OTHER)
            return _refused(HTTPStatus.UNAUTHORIZED, "log in first")
        return _oversized(request)

    def _is_own(self, host: str) -> bool:
        """Another site can point its own name at this box, but cannot be a bare address of it."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ip_address(name))
        except ValueError:
            return False


def _is_cross_site(request: Request) -> bool:
    """A link from elsewhere may open a page, and nothing more."""
    headers = request.headers
    if request.method == "GET" and request.scope["path"] in {"/", *OPEN_PATHS}:
        return False
    origin = headers.get("origin", f"//{headers['host']}").partition("//")[2]
    return origin != headers["host"] or headers.get("sec-fetch-site", "none") not in {
        "none",
        "same-origin",
    }


def _oversized(request: Request) -> Response | None:
    if "transfer-encoding" in request.headers:
        return _refused(HTTPStatus.LENGTH_REQUIRED, "state the length of the request")
    if request.scope["path"] in OPEN_PATHS:
        most_bytes, remedy = _LOGIN_BYTES, "too long for a password"
    else:
        most_bytes, remedy = (
            MAX_UPLOAD_MEGABYTES * 1_000_000,
            f"send at most {MAX_UPLOAD_MEGABYTES} MB at a time",
        )
    too_long = int(request.headers.get("content-length", 0)) > most_bytes
    return _refused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, remedy) if too_long else None


def _refused(status: HTTPStatus, reason: str) -> Response:
    return JSONResponse({"detail": reason}, status)
