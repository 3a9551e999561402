"""`decisis doctor`: what is set up, what is not, and the line to type."""

import asyncio
import os
import platform
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from decisis import __version__
from decisis._core.config import load_user_config
from decisis._core.errors import InputError, OutsideError
from decisis._core.extras import has_local, has_lsp, has_mcp, install_line
from decisis._core.files import cache_dir, config_dir, state_dir
from decisis._core.masking.masker import Masker, masked
from decisis._core.text import count
from decisis._forges import tokens
from decisis._forges.addresses import parse_address
from decisis._forges.protocol import Site
from decisis._forges.sites import FORGES, configured_sites, named_sites
from decisis._knowledge.store.home import Store
from decisis._knowledge.working import current_library
from decisis._models.protocol import NoAnswerError
from decisis._models.roles.upkeep import WHY
from decisis._models.sections import section
from decisis._output.formats import Format, write_rows
from decisis._repo.git import Git, GitError, open_repository
from decisis._repo.workspace import open_workspace
from decisis._review.prove.sandbox import Sandbox, find_bubblewrap
from decisis._run.run import ModelOptions, Run
from decisis._tickets.reading import connect
from decisis._tickets.sites import TicketSite, ticket_sites

_INSTALLERS = {"apt-get": "sudo apt-get install", "dnf": "sudo dnf install", "brew": "brew install"}
_AGENTS = {"claude": "@anthropic-ai/claude-code", "codex": "@openai/codex"}
_SECONDS_TO_ANSWER = 120
_QUESTION = section("QUESTION", "Why is the sky blue?") + section("SOURCE S1", "Air scatters blue light the most.")


class Health(StrEnum):
    OK = "ok"
    ABSENT = "absent"
    """Optional, and not set up."""
    WARNING = "warning"
    BROKEN = "broken"
    """Something that every review needs, or that the user asked for, fails."""


class SetupCheck(NamedTuple):
    name: str
    state: Health
    detail: str
    command: str | None = None
    """The line to type next."""


Sections = Mapping[str, Sequence[SetupCheck]]
_HEADINGS = {"setup": "Set-up", "models": "Models that you could name"}
_MARKS = {Health.OK: "ok", Health.ABSENT: "-", Health.WARNING: "warning", Health.BROKEN: "BROKEN"}


def doctor(folder: Path, tried: Sequence[str], *, online: bool) -> Sections:
    """It calls only the models in `tried`, and a forge or a site for tickets only if `online`."""
    return {
        "setup": [
            *_guarded("git", _git()),
            *_guarded("repository", _repository(folder)),
            *_guarded("state", _folders()),
            *_guarded("sandbox", _sandbox()),
            *_guarded("forge", _forges(online=online)),
            *_guarded("tickets", _tickets(online=online)),
            *_guarded("mcp", _mcp()),
            *_guarded("lsp", _lsp()),
            *_guarded("model", _named_models()),
            *(check for spec in tried for check in _guarded("try", _try_model(spec))),
        ],
        "models": _guarded("model", _possible_models()),
    }


def render(sections: Sections, form: Format) -> str:
    return write_rows(form, _rows(sections), lambda: _as_json(sections))


def broken_checks(sections: Sections) -> list[str]:
    names = (check.name for checks in sections.values() for check in checks if check.state is Health.BROKEN)
    return list(dict.fromkeys(names))


def _rows(sections: Sections) -> Iterator[str]:
    verdict = f"BROKEN: {', '.join(names)}." if (names := broken_checks(sections)) else "Nothing is broken."
    yield f"{verdict} Decisis {__version__}, on Python {platform.python_version()}."
    for name, checks in sections.items():
        yield from ("", _HEADINGS[name])
        for check in checks:
            lead = f"  {_MARKS[check.state]:<8}{check.name:<13}"
            yield lead + check.detail.strip()
            if check.command:
                yield f"{' ' * len(lead)}$ {check.command}"


def _as_json(sections: Sections) -> dict[str, Any]:
    return {
        "schema": "decisis.doctor.v1",
        "version": __version__,
        "python": platform.python_version(),
        "status": Health.BROKEN if broken_checks(sections) else Health.OK,
        **{name: [check._asdict() for check in checks] for name, checks in sections.items()},
    }


def _guarded(name: str, checks: Iterator[SetupCheck]) -> list[SetupCheck]:
    """A check that fails is a line of the report, and stops no other."""
    done = []
    try:
        for check in checks:
            done.append(check)
    except (InputError, OSError) as error:
        done.append(SetupCheck(name, Health.BROKEN, str(error)))
    return [check._replace(detail=masked(check.detail)) for check in done]


def _git() -> Iterator[SetupCheck]:
    if shutil.which("git"):
        yield SetupCheck("git", Health.OK, Git(Path("/")).text("version"))
    else:
        yield SetupCheck("git", Health.BROKEN, "git is not on PATH", _install_command("git"))


def _repository(folder: Path) -> Iterator[SetupCheck]:
    if not shutil.which("git"):
        return
    try:
        root = open_repository(folder).root
    except GitError:
        raise
    except InputError:
        yield SetupCheck("repository", Health.ABSENT, "this folder is in no git working tree", "cd YOUR/REPOSITORY")
        return
    yield SetupCheck("repository", Health.OK, str(root))
    if store := Store.find(root):
        yield SetupCheck("store", Health.OK, f"{store.name}/")
        yield (config := _config(store))
        if config.state is Health.BROKEN:
            return
    else:
        yield SetupCheck(
            "store", Health.ABSENT, "none; it holds your rules and config, and reviews work without it", "decisis init"
        )
    yield from _knowledge(root, reported=store.config().warnings if store else ())


def _config(store: Store) -> SetupCheck:
    path = f"{store.name}/config.yaml"
    try:
        warnings = store.config().warnings
    except InputError as error:
        return SetupCheck("config", Health.BROKEN, str(error), _edit_command(store.root / path))
    if warnings:
        return SetupCheck("config", Health.WARNING, "; ".join(warnings), _edit_command(store.root / path))
    return SetupCheck("config", Health.OK, path if store.read(path) is not None else "none; the defaults apply")


def _knowledge(root: Path, reported: tuple[str, ...]) -> Iterator[SetupCheck]:
    try:
        with open_workspace(root) as workspace:
            library = current_library(workspace, Masker())
    except InputError as error:
        yield SetupCheck("knowledge", Health.BROKEN, str(error))
        return
    live, checks = sum(each.status.is_live for each in library.documents), sum(bool(r.check) for r in library.rules)
    if live or checks:
        detail = f"{count(live, 'document')} to go by, and {count(checks, 'rule')} with a check that needs no model"
        yield SetupCheck("knowledge", Health.OK, detail, None if checks else "decisis rules compile --model SPEC")
    else:
        yield SetupCheck(
            "knowledge", Health.ABSENT, "no ADR, convention or rule was found", 'decisis record "WHAT YOU DECIDED"'
        )
    yield from (SetupCheck("knowledge", Health.WARNING, each) for each in library.warnings if each not in reported)


def _folders() -> Iterator[SetupCheck]:
    for name, folder, variable in (("state", state_dir(), "XDG_STATE_HOME"), ("cache", cache_dir(), "XDG_CACHE_HOME")):
        nearest = next(parent for parent in (folder, *folder.parents) if os.path.lexists(parent))
        if nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK):
            yield SetupCheck(name, Health.OK, str(folder))
        else:
            yield SetupCheck(name, Health.BROKEN, f"{folder} cannot be written", f"export {variable}=FOLDER")


def _sandbox() -> Iterator[SetupCheck]:
    if sys.platform != "linux":
        yield SetupCheck("sandbox", Health.ABSENT, "only --prove needs it, and it runs on Linux alone")
    elif not shutil.which("bwrap"):
        yield SetupCheck(
            "sandbox", Health.ABSENT, "`bwrap` is not on PATH; only --prove needs it", _install_command("bubblewrap")
        )
    else:
        try:
            asyncio.run(Sandbox(find_bubblewrap(), Path("/project")).check())
        except InputError as error:
            yield SetupCheck("sandbox", Health.WARNING, str(error))
        else:
            yield SetupCheck("sandbox", Health.OK, "bubblewrap starts", "decisis review --prove --model SPEC")


def _forges(*, online: bool) -> Iterator[SetupCheck]:
    """A site is named by its variable, never by its address."""
    labels = {site: f"the site in {name}" for name, site in named_sites().items()}
    try:
        named_sites(FORGES)
    except InputError as error:
        yield SetupCheck("forge", Health.WARNING, str(error))
    for forge in FORGES:
        if _is_set(forge.token_variable) and not (forge.public_site() or any(site.forge == forge for site in labels)):
            detail = f"{forge.token_variable} is not used, as {forge.site_variable} does not name its site"
            yield SetupCheck("forge", Health.ABSENT, detail, f"export {forge.site_variable}=https://HOST")
    for site in dict.fromkeys([*configured_sites(), *labels]):
        label = labels.get(site, site.host)
        variables = tokens.variables_for(site) or [site.forge.token_variable]
        variable = next(filter(_is_set, variables), None)
        if online and (variable or tokens.token_for(site)):
            yield _try_login(site, label)
        elif variable:
            tokens.token_for(site)  # It refuses a token that could not be sent.
            yield SetupCheck(
                "forge", Health.OK, f"{label}: {variable} is set, and was not tried", "decisis doctor --online"
            )
        elif not online and (login := site.forge.login_command) and shutil.which(login[0]):
            detail = f"{label}: {variables[0]} is not set; `{login[0]}` is here, and its login was not read"
            yield SetupCheck("forge", Health.ABSENT, detail, "decisis doctor --online")
        else:
            detail = f"{label}: {variables[0]} is not set; posting and private {site.forge.pull_noun}s need it"
            yield SetupCheck("forge", Health.ABSENT, detail, f"export {variables[0]}=TOKEN")


def _try_login(site: Site, label: str) -> SetupCheck:
    try:
        with closing(site.connect()) as forge:
            return SetupCheck("forge", Health.OK, f"{label}: logged in as {forge.me()}")
    except (InputError, OutsideError) as error:
        return SetupCheck("forge", Health.BROKEN, f"{label}: {_without_addresses(error, site)}")


def _without_addresses(error: Exception, site: Site | TicketSite) -> str:
    message = str(error)
    for address in (site.api, site.web, parse_address(site.api).host):
        message = message.replace(address, "…")
    return message


def _tickets(*, online: bool) -> Iterator[SetupCheck]:
    try:
        load_user_config()
    except InputError:
        return  # It has a line of its own.
    if not (sites := ticket_sites()):
        detail = "your config names neither `jira` nor `linear`; docs/tickets.md says how"
        yield SetupCheck("tickets", Health.ABSENT, detail, _edit_command(config_dir() / "config.yaml"))
    for site in sites:
        if not _is_set(variable := site.token_variable):
            yield SetupCheck(
                "tickets", Health.BROKEN, f"{site.name}: {variable} is not set", f"export {variable}=TOKEN"
            )
        elif online:
            yield _try_tickets(site)
        else:
            site.token()  # It refuses a token that could not be sent.
            detail = f"{site.name}: {variable} is set, and was not tried"
            yield SetupCheck("tickets", Health.OK, detail, "decisis doctor --online")


def _try_tickets(site: TicketSite) -> SetupCheck:
    try:
        with closing(connect(site)) as tracker:
            seen = tracker.projects(site.projects)
    except (InputError, OutsideError) as error:
        return SetupCheck("tickets", Health.BROKEN, f"{site.name}: {_without_addresses(error, site)}")
    if unseen := sorted(site.projects - seen):
        return SetupCheck(
            "tickets", Health.WARNING, f"{site.name}: the token works, but does not see {', '.join(unseen)}"
        )
    return SetupCheck("tickets", Health.OK, f"{site.name}: the token works")


def _mcp() -> Iterator[SetupCheck]:
    if has_mcp():
        yield SetupCheck("mcp", Health.OK, "the extra is installed", "claude mcp add decisis -- decisis mcp")
    else:
        yield SetupCheck(
            "mcp", Health.ABSENT, "`decisis mcp` needs an extra; in your clone of Decisis:", install_line("mcp")
        )


def _lsp() -> Iterator[SetupCheck]:
    if has_lsp():
        yield SetupCheck("lsp", Health.OK, "the extra is installed; docs/editors.md sets up an editor")
    else:
        yield SetupCheck(
            "lsp", Health.ABSENT, "`decisis lsp` needs an extra; in your clone of Decisis:", install_line("lsp")
        )


def _named_models() -> Iterator[SetupCheck]:
    path = config_dir() / "config.yaml"
    try:
        user = load_user_config()
    except InputError as error:
        yield SetupCheck("user config", Health.BROKEN, str(error), _edit_command(path))
        return
    yield SetupCheck("user config", Health.OK, str(path) if path.exists() else f"none at {path}; the defaults apply")
    specs = [spec for spec in user.models if spec != "none"]
    if specs and len(specs) < len(user.models):
        yield SetupCheck("model", Health.BROKEN, "`none` cannot go with another model", _edit_command(path))
    elif not specs:
        detail = "none is named, so only the checks run; to name one for every run:"
        yield SetupCheck("model", Health.ABSENT, detail, "export DECISIS_MODEL=SPEC")
    elif _is_set("DECISIS_MODEL"):
        yield _model_in_environment(specs[0])
    else:
        for spec in dict.fromkeys(filter(None, [*specs, user.verifier])):
            if fault := _model_error(spec):
                yield SetupCheck("model", Health.BROKEN, f"your config names {spec}: {fault}", _edit_command(path))
            else:
                yield SetupCheck("model", Health.OK, f"your config names {spec}; it was not called")


def _model_in_environment(spec: str) -> SetupCheck:
    if not (fault := _model_error(spec)):
        command = None if spec == "host" else 'decisis doctor --try "$DECISIS_MODEL"'
        return SetupCheck("model", Health.OK, "DECISIS_MODEL names one; it was not called", command)
    # An error may repeat the value or a word of it, and a command can hold a password.
    for part in (spec, *spec.partition(":")[2].split()):
        fault = re.sub(rf"(?<=[ '\"]){re.escape(part)}(?![\w\[-]|:\S)", "…", fault)
    return SetupCheck("model", Health.BROKEN, f"DECISIS_MODEL: {fault}", "export DECISIS_MODEL=SPEC")


def _model_error(spec: str) -> str:
    try:
        Run().open_model(spec)
    except InputError as error:
        return str(error)
    return ""


def _try_model(spec: str) -> Iterator[SetupCheck]:
    """The request holds nothing of the repository, and the cache would prove nothing."""
    try:
        run = Run(ModelOptions(models=(spec,), use_cache=False, timeout=_SECONDS_TO_ANSWER))
        run.wait_for(run.client.ask(WHY, _QUESTION))
    except (InputError, NoAnswerError) as error:
        message = str(error)
        for name, value in os.environ.items():
            if name.endswith(("_BASE_URL", "_API_KEY")) and value.strip():
                message = message.replace(value, f"${name}")
        yield SetupCheck("try", Health.BROKEN, f"{spec}: {message}")
    else:
        yield SetupCheck("try", Health.OK, f"{spec} gave a well-formed answer")


def _possible_models() -> Iterator[SetupCheck]:
    for name, package in _AGENTS.items():
        if shutil.which(name):
            yield SetupCheck(name, Health.OK, "on PATH; its login was not tried", f"decisis review --model {name}")
        else:
            yield SetupCheck(name, Health.ABSENT, "not on PATH", f"npm install -g {package}")
    for name in ("anthropic", "openai"):
        key = f"{name.upper()}_API_KEY"
        token = ["ANTHROPIC_AUTH_TOKEN"] if name == "anthropic" else []
        if present := _describe_set(key, *token, f"DECISIS_{key}", f"{name.upper()}_BASE_URL"):
            yield SetupCheck(name, Health.OK, present, f"decisis review --model {name}:NAME")
        else:
            yield SetupCheck(name, Health.ABSENT, f"{key} is not set", f"export {key}=KEY")
    if present := _describe_set("OLLAMA_BASE_URL", "OLLAMA_HOST") or ("on PATH" if shutil.which("ollama") else ""):
        yield SetupCheck(
            "ollama", Health.OK, f"{present}; its server was not tried", "decisis review --model ollama:NAME"
        )
    else:
        yield SetupCheck("ollama", Health.ABSENT, "not on PATH, and OLLAMA_HOST is not set", "export OLLAMA_HOST=HOST")
    if has_local():
        yield SetupCheck("local", Health.OK, "the extra is installed", "decisis review --model local:FILE.gguf")
    else:
        yield SetupCheck("local", Health.ABSENT, "it needs an extra; in your clone of Decisis:", install_line("local"))
    yield SetupCheck(
        "host", Health.OK, "for a coding agent that answers the requests itself", "decisis review --model host"
    )


def _describe_set(*variables: str) -> str:
    """Such as "A and B are set". Empty if none is."""
    present = list(filter(_is_set, variables))
    return f"{' and '.join(present)} {'are' if present[1:] else 'is'} set" if present else ""


def _is_set(variable: str) -> bool:
    return bool(os.environ.get(variable, "").strip())


def _edit_command(path: Path) -> str:
    return f"${{EDITOR:-vi}} {shlex.quote(str(path))}"


def _install_command(package: str) -> str | None:
    return next((f"{line} {package}" for program, line in _INSTALLERS.items() if shutil.which(program)), None)
