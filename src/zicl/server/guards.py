"""Who may call the server, how much they may send, and what a fault leaves in the log."""

import secrets
from base64 import b64decode
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from zicl.server.failures import failure, log_fault

# JSON is held in memory, while the page's files are streamed to disk.
MAX_BODY, MAX_UPLOAD = 10_000_000, 500_000_000
UPLOAD_PATHS = ("/projects", "/codebooks")
TOKEN_VARIABLE = "ZICL_SERVER_TOKEN"


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


class Guards:
    """ASGI middleware around every route, the page's too."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        headers, path = Headers(scope=scope), scope["path"]
        try:
            _check_origin(headers)
            if self.token is None:
                _check_host(headers)
            elif path != "/health":
                _check_token(headers, self.token)
            await self.app(scope, _limited(receive, headers, path), send)
        except HTTPException as error:
            await failure(error.status_code, error.detail, error.headers)(scope, receive, send)
        except ClientDisconnect:
            pass
        except Exception as error:
            log_fault("A request", error)
            await failure(500, "The server failed; its log says where.")(scope, receive, send)


def _check_origin(headers: Headers) -> None:
    """A page from another site must not use a visitor's browser to reach the server."""
    origin = headers.get("origin")
    if origin is not None and origin.partition("://")[2] != headers.get("host", "").lower():
        raise HTTPException(403, "Pages from other sites may not call this server.")


def _check_host(headers: Headers) -> None:
    """Another site can point its own name at this machine, and so pass the check of origin."""
    try:
        host = urlsplit(f"//{headers.get('host', '')}").hostname
    except ValueError:
        host = None
    if not (host and is_loopback(host)):
        raise HTTPException(
            403, f"Call this server as localhost; under another name it needs ${TOKEN_VARIABLE}."
        )


def _check_token(headers: Headers, token: str) -> None:
    if not secrets.compare_digest(_given_token(headers), token.encode()):
        raise HTTPException(
            401,
            "Send the server's token as 'Authorization: Bearer TOKEN', or as a browser's password.",
            {"WWW-Authenticate": 'Basic realm="zicl: the token is the password", charset="UTF-8"'},
        )


def _given_token(headers: Headers) -> bytes:
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        try:
            return b64decode(value).partition(b":")[2]
        except ValueError:
            return b""
    return value.strip().encode("latin-1") if scheme.lower() == "bearer" else b""


def _limited(receive: Receive, headers: Headers, path: str) -> Receive:
    limit, received = MAX_UPLOAD if path in UPLOAD_PATHS else MAX_BODY, 0

    def check(size: int) -> None:
        if size > limit:
            raise HTTPException(413, f"The request is over {limit / 1e6:,g} MB; send it in parts.")

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    check(int(headers.get("content-length", 0)))
    return counting
