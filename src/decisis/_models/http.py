"""One POST to a model's server. The run's own timeout decides how long it may take, and the client retries."""

import math
import socket
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, NamedTuple

import httpx2

from decisis import __version__
from decisis._models.protocol import FREE, LARGEST_REPLY, LastingError, NoAnswerError, PassingError

_LARGEST_BODY = 8 * LARGEST_REPLY
"""Escapes and the model's reasoning come on top of the reply."""
_QUIET_SECONDS = 60
_MOST_REDIRECTS = 5
_tls = cache(httpx2.create_ssl_context)


class Response(NamedTuple):
    status: int
    body: bytes
    retry_after: float | None


async def post(url: str, headers: Mapping[str, str], body: object) -> Response:
    """Raises NoAnswerError."""
    try:
        async with _client(headers) as client:
            return await _exchange(client, httpx2.URL(url), body)
    except ExceptionGroup as group:
        if not group.subgroup(OverflowError):
            raise
        raise LastingError("the port of the base URL or of the proxy is above 65535").having_spent(FREE) from None
    except (httpx2.InvalidURL, httpx2.UnsupportedProtocol):
        raise LastingError("the base URL is not an http or https address").having_spent(FREE) from None
    except httpx2.LocalProtocolError:  # Its words would hold the header's value.
        raise LastingError("the key or a custom header cannot be sent as a header").having_spent(FREE) from None
    except (httpx2.ConnectError, httpx2.ProxyError) as error:
        raise PassingError(f"cannot connect: {error}").having_spent(FREE) from None
    except (httpx2.HTTPError, OSError) as error:
        raise PassingError(f"the connection failed: {str(error) or type(error).__name__}") from None


async def _exchange(client: httpx2.AsyncClient, url: httpx2.URL, body: object) -> Response:
    """The library would take the code and the custom headers along to wherever it is redirected."""
    for _ in range(_MOST_REDIRECTS + 1):
        async with client.stream("POST", url, json=body, extensions={"trace": _keep_alive}) as response:
            if not (following := response.next_request):
                return Response(response.status_code, await _body_of(response), _retry_after(response.headers))
        is_followed = following.method == "POST" and _is_same_server(url, following.url)
        url = following.url
        if not is_followed:
            break
    where = f"{url.scheme}://{url.netloc.decode()}"
    message = f"redirected to {where}, which is not followed; if the server has moved, change the base URL"
    raise LastingError(message).having_spent(FREE)


def _is_same_server(url: httpx2.URL, other: httpx2.URL) -> bool:
    """A step up to HTTPS counts. The port is None where it is the scheme's own."""
    is_upgrade = url.port is None and other.scheme == "https"
    return (url.host, url.port) == (other.host, other.port) and (url.scheme == other.scheme or is_upgrade)


def _client(headers: Mapping[str, str]) -> httpx2.AsyncClient:
    headers = {"User-Agent": f"decisis/{__version__}", "Accept": "application/json", **headers}
    try:
        return httpx2.AsyncClient(headers=headers, timeout=None, verify=_tls())
    except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
        # Not the error's own words, since a proxy's address can hold a password.
        names = "the key, HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and SSL_CERT_FILE"
        failure = LastingError(f"cannot set up a connection ({type(error).__name__}); check {names}")
        raise failure.having_spent(FREE) from None


async def _keep_alive(event: str, info: Mapping[str, Any]) -> None:
    """A model may think for minutes, and routers drop a connection that is silent for so long."""
    if event.endswith("connect_tcp.complete"):
        with suppress(OSError, AttributeError):
            connection = info["return_value"].get_extra_info("socket")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL"):
                if option := getattr(socket, name, None):
                    connection.setsockopt(socket.IPPROTO_TCP, option, _QUIET_SECONDS)


async def _body_of(response: httpx2.Response) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > _LARGEST_BODY:
            raise NoAnswerError(f"the server's answer is larger than {_LARGEST_BODY >> 20} MB")
    return bytes(body)


def _retry_after(headers: httpx2.Headers) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(ValueError):
            if math.isfinite(seconds := float(headers.get(name, "")) * unit):
                return max(seconds, 0)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time(), 0)
    return None
