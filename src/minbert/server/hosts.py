"""Which names the server answers to.

A web page can point its own name at 127.0.0.1 and then read a local server's replies (DNS rebinding). Its
requests still carry that name in `Host`, which is how they are told apart.
"""

import ipaddress
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_REFUSAL = "This server does not answer to the name in the Host header. To add one, use --allow-host NAME."


class KnownHosts:
    """Middleware that lets through `names`, localhost, and addresses, which no page can point elsewhere."""

    def __init__(self, app: ASGIApp, names: Collection[str]) -> None:
        self.app, self.names = app, {"localhost", *filter(None, map(_name_in, names))}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Every browser sends the header. Some load balancers' health checks do not.
        host = Headers(scope=scope).get("host") if scope["type"] == "http" else None
        if host is None or (name := _name_in(host)) in self.names or _is_address(name):
            return await self.app(scope, receive, send)
        return await JSONResponse({"detail": _REFUSAL}, 400)(scope, receive, send)


def _name_in(host: str) -> str:
    """In lower case, and without the port."""
    try:
        return (urlsplit(f"//{host}").hostname or "").removesuffix(".")
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
