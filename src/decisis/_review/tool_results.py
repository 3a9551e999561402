"""What a linter or a failed CI job says of some lines, which can corroborate a finding and raises none of its own."""

import json
import posixpath
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from decisis._core.errors import InputError
from decisis._core.masking.masker import Masker, masked_name
from decisis._core.text import clip, decode, encodable, squeeze

_MOST_MASKED = 25_000
"""Of a message, before its start is kept: a private key is known only whole."""


class ToolResult(NamedTuple):
    tool: str
    path: str
    """As the tool wrote it: relative to the repository, or absolute on the machine where it ran."""
    start: int
    end: int
    message: str
    is_of_job: bool = False
    """Then `tool` is the name of a CI job."""
    is_crash: bool = False
    """The code failed there when it was run."""


def read_sarif(data: bytes, name: str, mask: Masker) -> list[ToolResult]:
    try:
        return [result for run in json.loads(decode(data))["runs"] for result in _of_run(run, mask)]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError) as error:
        raise InputError(f"{name} is not a SARIF 2.1 log ({type(error).__name__}: {error})") from None


def _of_run(run: dict[str, Any], mask: Masker) -> Iterator[ToolResult]:
    driver = run["tool"]["driver"]
    tool = masked_name(str(driver["name"]))
    described = {rule["id"]: rule.get("shortDescription", {}).get("text", "") for rule in driver.get("rules") or ()}
    for result in run.get("results") or ():
        if result.get("kind", "fail") != "fail" or result.get("suppressions"):
            continue
        rule = result.get("ruleId", "")
        text = encodable(f"{rule} {result['message'].get('text') or described.get(rule, '')}")
        message = clip(squeeze(mask(clip(text, _MOST_MASKED))), 300)
        for place in (location.get("physicalLocation", {}) for location in result.get("locations") or ()):
            if start := int(place.get("region", {}).get("startLine", 0)):
                file = place["artifactLocation"]
                uri = file["uri"] if "uri" in file else run["artifacts"][file["index"]]["location"]["uri"]
                path = posixpath.normpath(unquote(urlsplit(uri).path).replace("\\", "/"))
                end = int(place["region"].get("endLine", start))
                yield ToolResult(encodable(tool), encodable(masked_name(path)), start, end, message)
