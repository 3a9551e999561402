"""Requests to one site: its token, retries, rate limits, redirects and pages."""

import base64
import itertools
import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, TypeVar
from urllib.parse import urlencode, urljoin, urlsplit

import httpx2
from pydantic import BaseModel, TypeAdapter, ValidationError

from decisis._core.errors import InputError
from decisis._core.masking.masker import masked
from decisis._core.text import clip
from decisis._forges import tokens, waiting
from decisis._forges.addresses import parse_address, same_origin
from decisis._forges.protocol import ForgeError, OnWait, RefusedError, Site, UncertainError
from decisis._output import escape

LARGEST_REPLY = 50_000_000
_MOST_PAGES = 1000
_SLOWEST_REPLY = 300
_MOST_REDIRECTS = 5
_REDIRECTS = (301, 302, 303, 307, 308)
_START_OF_A_LOG, _END_OF_A_LOG = 500_000, 3_500_000
_ERRORS_BEFORE_SENDING = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)
_LIST = TypeAdapter(list[object] | None)
_BodyReader = Callable[[httpx2.Response, str], bytes]


class Identified(BaseModel):
    id: int


Shape = TypeVar("Shape", bound=BaseModel)
IdentifiedShape = TypeVar("IdentifiedShape", bound=Identified)


@dataclass(frozen=True)
class HttpReply:
    method: str
    request: str
    """The method and the URL, fit for an error message."""
    status: int
    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)
    next_page: str | None = field(repr=False)

    def parse(self, shape: type[Shape]) -> Shape:
        try:
            return shape.model_validate_json(self.body)
        except ValidationError as error:
            raise self._shape_error(error) from None

    def parse_list(self, shape: type[Shape]) -> list[Shape]:
        """A forge may write null for an empty list, and for an item that it could not load."""
        try:
            return [shape.model_validate(item) for item in _LIST.validate_json(self.body) or [] if item is not None]
        except ValidationError as error:
            raise self._shape_error(error) from None

    def _shape_error(self, error: ValidationError) -> ForgeError:
        first = error.errors()[0]
        cause = f"has no valid `{'.'.join(map(str, first['loc']))}`" if first["loc"] else "has an unexpected form"
        if first["type"] == "json_invalid":
            cause = "is not JSON. Check the site's address, and any proxy on the way"
        kind = UncertainError if self.method == "POST" else ForgeError
        return kind(f"{self.request}: the reply {cause}.", self.status)

    @property
    def error_message(self) -> str:
        """The forge's own words. An error page in HTML has none worth showing."""
        try:
            data = json.loads(self.body)
        except (ValueError, RecursionError):
            return ""
        if not isinstance(data, dict):
            return ""
        details = [each for key in ("errors", "errorMessages") if isinstance(data.get(key), list) for each in data[key]]
        message = data.get("message") or data.get("error_description") or data.get("error")
        return "; ".join(_error_detail(detail) for detail in [message, *details] if detail)


def _error_detail(detail: object) -> str:
    if not isinstance(detail, dict):
        return str(detail)
    if "message" in detail or "code" in detail:
        return str(detail.get("message") or f"{detail.get('field')} {detail.get('code')}")
    return ", ".join(f"{field}: {problem}" for field, problem in detail.items())


class _RetryError(ForgeError):
    """A failure that is safe to try again, and may be gone by then."""


class Patience(NamedTuple):
    """In seconds."""

    pauses: Sequence[float] = waiting.RETRY_PAUSES
    for_rate_limits: float = waiting.LONGEST_WAIT
    to_connect: float = 15
    to_read: float = 60


class Service(NamedTuple):
    """An API, of a forge or not, and how to log in to it."""

    web: str
    api: str
    """No request leaves its origin."""
    headers: Mapping[str, str]
    secrets: Sequence[str]
    """The token, in each form in which it is sent. Empty if there is none."""
    token_advice: str
    """What to say when a request that had no token is turned down."""
    patience: Patience = Patience()
    token_needs: str = ""
    """What to say when the token is turned down."""


class Connection:
    def __init__(self, service: Service, on_wait: OnWait | None = None) -> None:
        self._service = service
        self._on_wait = on_wait
        self._client = _new_client({"User-Agent": "decisis", **service.headers}, service.patience)

    @property
    def has_token(self) -> bool:
        return bool(self._service.secrets)

    def close(self) -> None:
        self._client.close()

    def get(self, path: str, **query: str | int) -> HttpReply:
        return self._request("GET", self._url(path, query), None)

    def write(self, method: str, path: str, payload: object = None) -> HttpReply:
        if not self.has_token:
            raise RefusedError(f"{method} {self._service.api}{path} needs a token.{self._token_advice()}")
        return self._request(method, self._service.api + path, payload)

    def download(self, url: str) -> bytes:
        """A log, which a site may keep with a storage service. That gets no token. Of a huge log, only the two ends."""
        return self._request("GET", url, None, is_download=True).body

    def _url(self, path: str, query: dict[str, str | int]) -> str:
        return self._service.api + path + (f"?{urlencode(query)}" if query else "")

    def _request(self, method: str, url: str, payload: object, *, is_download: bool = False) -> HttpReply:
        send = partial(self._download, url) if is_download else partial(self._following_redirects, method, url, payload)
        for seconds in self._service.patience.pauses:
            try:
                return self._attempt(send)
            except _RetryError:
                waiting.pause(seconds)
        return self._attempt(send)

    def _attempt(self, send: Callable[[], HttpReply]) -> HttpReply:
        """Waits out rate limits. A write that hit one stored nothing, so it is repeated too."""
        waits: list[float] = []
        while True:
            reply = send()
            message = reply.error_message if reply.status >= 400 else ""
            seconds = waiting.rate_limit_wait(reply.status, reply.headers, message, len(waits))
            if seconds is None:
                self._raise_for_status(reply)
                return reply
            waits.append(seconds)
            if len(waits) > waiting.MOST_WAITS or sum(waits) > self._service.patience.for_rate_limits:
                # With no status, since a 403 here says nothing of what the token may do.
                cause = f"the rate limit is reached. Try again in {seconds / 60 + 0.5:.0f} min."
                raise ForgeError(f"{reply.request}: {cause}{self._token_advice()}")
            if self._on_wait:
                self._on_wait(seconds, f"the rate limit of {self._service.web}")
            waiting.pause(seconds)

    def _following_redirects(self, method: str, url: str, payload: object) -> HttpReply:
        """A renamed repository redirects. A write follows only where it would stay a write."""
        followed = _REDIRECTS if method == "GET" else (307, 308)
        for hop in itertools.count():
            reply = self._send(self._client, method, url, payload, _read_body)
            if reply.status not in followed or "location" not in reply.headers or hop == _MOST_REDIRECTS:
                break
            url = _redirect_target(url, reply.headers["location"])
            if not same_origin(url, self._service.api):
                elsewhere = self.printable(parse_address(url).origin) if url else "an unreadable address"
                cause = f"redirected to {elsewhere}, which is not followed. If the site has moved, use that address."
                raise ForgeError(f"{reply.request}: {cause}", reply.status)
        return reply

    def _download(self, url: str) -> HttpReply:
        """Once a redirect has left the site there is no token, even if the next leads back."""
        api, client = self._service.api, self._client
        with _new_client({"User-Agent": "decisis"}, self._service.patience) as anonymous:
            for _ in range(_MOST_REDIRECTS + 1):
                client = client if same_origin(url, api) else anonymous
                reply = self._send(client, "GET", url, None, _read_ends)
                if reply.status not in _REDIRECTS or "location" not in reply.headers:
                    break
                url = _redirect_target(url, reply.headers["location"])
                if parse_address(url).scheme not in ("https", parse_address(api).scheme):
                    raise ForgeError(f"{reply.request}: redirected to an address that is not https.")
        if client is anonymous and reply.status in (401, 403):
            # With no status, since it says nothing of what the token may do.
            raise ForgeError(f"{reply.request}: the site's link to the log was refused ({reply.status}).")
        return reply

    def _send(self, client: httpx2.Client, method: str, url: str, payload: object, read: _BodyReader) -> HttpReply:
        request = _on_one_line(self._without_token(f"{method} {parse_address(url).origin}{urlsplit(url).path}"))
        content = None if payload is None else json.dumps(payload).encode()
        headers = {"Content-Type": "application/json"} if content else {}
        try:
            with client.stream(method, url, content=content, headers=headers) as response:
                body = read(response, request)
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            cause = self.printable(str(error)) or type(error).__name__
            kind = UncertainError if method == "POST" and not isinstance(error, _ERRORS_BEFORE_SENDING) else _RetryError
            raise kind(f"{request}: no reply ({cause}).") from None
        link = response.links.get("next", {}).get("url")
        return HttpReply(method, request, response.status_code, response.headers, body, link)

    def _raise_for_status(self, reply: HttpReply) -> None:
        if reply.status < 300:
            return
        reason = self.printable(reply.error_message) or httpx2.codes.get_reason_phrase(reply.status)
        message = f"{reply.request}: {reply.status} {reason.removeprefix(f'{reply.status} ').rstrip('.')}."
        if reply.status >= 500:
            raise (UncertainError if reply.method == "POST" else _RetryError)(message, reply.status)
        advice = self._token_advice() if reply.status in (401, 403, 404) else ""
        if reply.status == 401 and self.has_token:
            advice = " The token is wrong, or has expired."
        if reply.status in (401, 403) and self.has_token:
            advice = f"{advice} {self._service.token_needs}".rstrip()
        raise (RefusedError if reply.status in (401, 403) else ForgeError)(message + advice, reply.status)

    def _token_advice(self) -> str:
        return "" if self.has_token else f" {self._service.token_advice}"

    def printable(self, text: str) -> str:
        """The site's own words, masked: errors end up in warnings, in stored runs, and in what is posted."""
        return _on_one_line(masked(self._without_token(text)))

    def _without_token(self, text: str) -> str:
        """A forge may repeat a token that it does not know in its error message."""
        for secret in self._service.secrets:
            text = text.replace(secret, "[token]")
        return text


class Transport(Connection):
    """To a forge, which has pages and serves git."""

    def __init__(self, site: Site, on_wait: OnWait | None) -> None:
        self.site = site
        token = tokens.token_for(site)
        self._basic = base64.b64encode(f"{site.forge.git_user}:{token}".encode()).decode()
        secrets, advice = ((token, self._basic), "") if token else ((), tokens.missing_token_advice(site))
        headers, needs = site.forge.headers(token), site.forge.token_needs
        super().__init__(Service(site.web, site.api, headers, secrets, advice, token_needs=needs), on_wait)

    def git_header(self) -> str | None:
        return f"Authorization: Basic {self._basic}" if self.has_token else None

    def pages(self, path: str, **query: str | int) -> Iterator[HttpReply]:
        parameter, size = self.site.forge.page_size
        url = self._url(path, {parameter: size, **query})
        for _ in range(_MOST_PAGES):
            yield (reply := self._request("GET", url, None))
            if not reply.next_page:
                return
            url = self._next_url(path, reply.next_page)
        raise ForgeError(f"{reply.request}: there are more than {_MOST_PAGES:,} pages.")

    def get_all(self, shape: type[Shape], path: str, **query: str | int) -> list[Shape]:
        return [item for reply in self.pages(path, **query) for item in reply.parse_list(shape)]

    def get_all_by_page_number(
        self, path: str, items_of: Callable[[HttpReply], Iterable[IdentifiedShape]], most_pages: int = _MOST_PAGES
    ) -> list[IdentifiedShape]:
        """For a list that comes with no `Link` header.

        A short page proves nothing: the site caps the size, and leaves out drafts that its total counts.
        """
        parameter, size = self.site.forge.page_size
        items: dict[int, IdentifiedShape] = {}
        for page in range(1, most_pages + 1):
            reply, before = self.get(path, **{parameter: size}, page=page), len(items)
            items |= {item.id: item for item in items_of(reply)}
            if len(items) == before or str(len(items)) == reply.headers.get("x-total-count"):
                return list(items.values())
        raise ForgeError(f"{reply.request}: there are more than {most_pages:,} pages.")

    def _next_url(self, path: str, link: str) -> str:
        """Behind a proxy, a forge links to the address that it believes it has. Then only the query is taken."""
        if link.startswith(f"{self.site.api}/"):
            return link
        return f"{self.site.api}{path}?{link.partition('?')[2]}"


def _on_one_line(text: str) -> str:
    return clip(escape.line(text), 500)


def _new_client(headers: dict[str, str], patience: Patience) -> httpx2.Client:
    timeout = httpx2.Timeout(patience.to_read, connect=patience.to_connect)
    try:
        # An `auth` that does nothing keeps out `.netrc`.
        return httpx2.Client(headers=headers, auth=httpx2.Auth(), timeout=timeout)
    except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
        # Not the error's own words, since a proxy's address can hold a password.
        names = "HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and SSL_CERT_FILE"
        raise InputError(f"cannot set up a connection ({type(error).__name__}). Check {names}.") from None


def _redirect_target(url: str, location: str) -> str:
    """Without any credentials in it, which would replace the token. Empty if it cannot be read."""
    try:
        target = urlsplit(urljoin(url, location))
    except ValueError:
        return ""
    return target._replace(netloc=target.netloc.rpartition("@")[2]).geturl()


def _read_body(response: httpx2.Response, request: str) -> bytes:
    body, deadline = bytearray(), time.monotonic() + _SLOWEST_REPLY
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > LARGEST_REPLY or time.monotonic() > deadline:
            kind = UncertainError if response.request.method == "POST" else ForgeError
            raise kind(f"{request}: the reply is too {'large' if len(body) > LARGEST_REPLY else 'slow'}.")
    return bytes(body)


def _read_ends(response: httpx2.Response, request: str) -> bytes:
    """The start of a log tells what was checked out, and the end what failed. Half a line may be half a secret."""
    body, is_cut, deadline = bytearray(), False, time.monotonic() + _SLOWEST_REPLY
    for chunk in response.iter_bytes():
        body += chunk
        is_cut |= len(body) > _START_OF_A_LOG + _END_OF_A_LOG
        del body[_START_OF_A_LOG:-_END_OF_A_LOG]
        if time.monotonic() > deadline:
            raise ForgeError(f"{request}: the reply is too slow.")
    if not is_cut:
        return bytes(body)
    start, end = body[:_START_OF_A_LOG], body[_START_OF_A_LOG:]
    return bytes(start.rpartition(b"\n")[0] + b"\n" + end.partition(b"\n")[2])
