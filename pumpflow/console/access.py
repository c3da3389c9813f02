"""Who may ask the console, under which name, and from which page."""

import binascii
import hmac
import ipaddress
from base64 import b64decode
from collections.abc import Collection
from dataclasses import dataclass, field

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

TOKEN_VARIABLE = "PUMPFLOW_CONSOLE_TOKEN"

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


@dataclass(frozen=True)
class Access:
    token: str = field(default="", repr=False)
    names: Collection[str] = ()
    """Host names, besides those of loopback, under which the console is reached."""

    def knows(self, host: str) -> bool:
        """Another site can point its own name at this machine, and would then count as our origin."""
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        return is_loopback(name) or name in self.names or bool(self.token and _address(name))

    def user(self, authorization: str) -> str | None:
        """The name that a login gives, which may be empty; None if it lacks the token."""
        if not self.token:
            return ""
        scheme, _, credentials = authorization.partition(" ")
        name, secret = b"", credentials.encode("latin-1")
        if scheme.lower() == "basic":
            try:
                name, _, secret = b64decode(secret, validate=True).partition(b":")
            except binascii.Error:
                return None
        return name.decode(errors="replace") if hmac.compare_digest(secret, self.token.encode()) else None


@dataclass(frozen=True)
class Guard:
    """Middleware that refuses what `Access` does not allow, and gives every answer its security headers."""

    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_secured(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive, send_secured)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if not self.access.knows(host):
            return PlainTextResponse(
                "The console does not answer to this name. See --name of `pumpflow serve`.", 400
            )
        if scope["method"] not in ("GET", "HEAD") and _is_cross_site(headers, host):
            return PlainTextResponse("The console takes entries only from its own pages.", 403)
        scope["user"] = self.access.user(headers.get("authorization", ""))
        if scope["user"] is None:
            challenge = {"WWW-Authenticate": 'Basic realm="pumpflow", charset="UTF-8"'}
            return PlainTextResponse(
                "Log in with your own name, and the console's token as password.", 401, challenge
            )
        return None


def _is_cross_site(headers: Headers, host: str) -> bool:
    """Every browser sends at least one of the two headers with a form. A request with neither comes from a program."""
    origin = headers.get("origin")
    foreign = origin is not None and origin.lower().partition("://")[2] != host
    return foreign or headers.get("sec-fetch-site", "none") not in ("same-origin", "none")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
