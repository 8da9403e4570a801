"""The login form and the page itself."""

import base64
import hashlib
from html import escape
from http import HTTPStatus
from pathlib import Path
from string import Template
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, RedirectResponse

from sidelong_daemon.console.access import COOKIE, SESSION_SECONDS, Access

STATIC = Path(__file__).with_name("static")


def pages(access: Access) -> APIRouter:
    """Their handlers are coroutines, so that only the event loop touches `access`."""
    router = APIRouter(tags=["login"])

    @router.get("/", include_in_schema=False)
    async def console() -> Response:
        return FileResponse(STATIC / "console.html")

    @router.get("/login", include_in_schema=False)
    async def form() -> Response:
        return _login_page("", HTTPStatus.OK)

    @router.post("/login", status_code=HTTPStatus.SEE_OTHER, response_class=RedirectResponse)
    async def log_in(request: Request, password: Annotated[str, Form()] = "") -> Response:
        """Sets the cookie that every other route needs."""
        address = request.client.host if request.client else ""
        if access.is_locked_out(address):
            return _login_page(
                "Too many attempts. Try again in five minutes.", HTTPStatus.TOO_MANY_REQUESTS
            )
        if (token := access.log_in(address, password)) is None:
            return _login_page("That is not the password.", HTTPStatus.UNAUTHORIZED)
        response = RedirectResponse("/", HTTPStatus.SEE_OTHER)
        secure = request.url.scheme == "https"
        response.set_cookie(
            COOKIE, token, SESSION_SECONDS, secure=secure, httponly=True, samesite="strict"
        )
        return response

    @router.post("/logout", status_code=HTTPStatus.SEE_OTHER, response_class=RedirectResponse)
    async def log_out(request: Request) -> Response:
        """Ends the session."""
        access.log_out(request)
        return RedirectResponse("/login", HTTPStatus.SEE_OTHER)

    return router


def _login_page(problem: str, status: HTTPStatus) -> Response:
    """It carries its style, since nothing else may be fetched before logging in."""
    style = (STATIC / "console.css").read_text(encoding="utf-8")
    page = Template((STATIC / "login.html").read_text(encoding="utf-8"))
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; style-src 'sha256-{digest}'; img-src data:; form-action 'self'; "
        "frame-ancestors 'none'"
    )
    return HTMLResponse(
        page.substitute(style=style, problem=escape(problem)),
        status,
        {"Content-Security-Policy": policy},
    )
