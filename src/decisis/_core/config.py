"""The repository's config, which can name no model and no site, and the user's, which can."""

import os
import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from decisis._core.errors import InputError
from decisis._core.files import config_dir
from decisis._core.globs import Globs
from decisis._core.masking.masker import masked
from decisis._core.memo import Memo
from decisis._core.text import decode_prose
from decisis._core.yaml_files import YamlFields, load_mapping, recall_mapping

STORES = (".decisis", ".lorgen")
DISMISSALS = "dismissals"
TICKET_SITES = ("jira", "linear")
_KEYS = ("extends", "sources", "rules", "review", "write_back", "review_loop", "auto_review")

# Lorgen is an earlier tool, whose `.lorgen` store Decisis can use in place. These keys of its config draw no warning,
# though only some have an effect. `model` has none.
_LORGEN_KEYS = ("model", "effort", "max_tokens", "outputs", "wiki")
_LORGEN_SOURCE_KEYS = ("code_comments", "github", "notion")

# Not `ext::`, which runs a program, nor any other helper's address.
GIT_URL = re.compile(
    r"(?:https?|ssh|git)://(?:\w[\w.+-]*@)?[\w\[][\w.:\[\]-]*/[^\s?#]+|(?:\w[\w.+-]*@)?\w[\w.-]+:(?![:-]|//)[^\s@]+"
    r"|(?:file://|[A-Za-z]:)?/[^\0-\x1f]+"
)
_COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class Extension(NamedTuple):
    """An entry of `extends`. Its globs count from the root of that repository."""

    repo: str
    rev: str
    include: Globs = Globs()
    exclude: Globs = Globs()


@dataclass(frozen=True)
class Config:
    extends: tuple[Extension, ...] = ()
    adr_dirs: tuple[str, ...] = ()
    include: Globs = field(default_factory=Globs)
    exclude: Globs = field(default_factory=Globs)
    statuses: Mapping[str, str] = field(default_factory=dict)
    use_history: bool = True
    disabled_rules: Mapping[str, str] = field(default_factory=dict)
    max_diff_kb: int = 200
    publish_shared_rules: bool = False
    write_back: bool = True
    write_adr: bool = False
    adr_dir: str = ""
    read_comments: bool = True
    read_pulls: bool = True
    pulls_repo: str = ""
    pulls_days: int = 30
    pulls_count: int = 50
    repo_notes: tuple[str, ...] = ()
    wiki_pages: tuple[Mapping[str, Any], ...] = ()
    warnings: tuple[str, ...] = ()
    refusal: str = ""
    """The one among the warnings that those who extend this repository get too."""

    def with_sources_of(self, other: "Config") -> "Config":
        """Take from `other` only what adds knowledge."""
        added = [
            glob for glob in other.include.patterns if not glob.startswith("!") and glob not in self.include.patterns
        ]
        return replace(
            self,
            adr_dirs=tuple(dict.fromkeys(self.adr_dirs + other.adr_dirs)),
            include=Globs((*self.include.patterns, *added)),
        )

    def with_package(self, folder: str, own: "Config") -> "Config":
        """With the `sources` of a package's config, whose paths count from its folder."""
        statuses = {Globs((glob,)).below(folder).patterns: status for glob, status in own.statuses.items()}
        return replace(
            self,
            adr_dirs=(*self.adr_dirs, *(posixpath.normpath(f"{folder}/{each}") for each in own.adr_dirs)),
            include=self.include + own.include.below(folder) if own.include else self.include,
            exclude=self.exclude + own.exclude.below(folder) if own.exclude else self.exclude,
            statuses={**{", ".join(globs): status for globs, status in statuses.items()}, **self.statuses},
        )


def parse_config(data: bytes, path: str, memo: Memo | None = None) -> Config:
    top = YamlFields(recall_mapping(decode_prose(data), path, memo or Memo()), f"{path}: ")
    sources, rules, review = top.section("sources"), top.section("rules"), top.section("review")
    statuses, disabled = sources.section("status"), rules.section("disabled")
    upkeep_settings, faults = _upkeep_settings(top)
    refusal = _refusal_of_sites(top)
    return Config(
        extends=tuple(_extension(entry, f"{path}: extends: ") for entry in top.mappings("extends", "repo")),
        adr_dirs=tuple(folder.removeprefix("./").strip("/") for folder in sources.texts("adr_dirs")),
        include=sources.globs("include"),
        exclude=sources.globs("exclude"),
        statuses={key: statuses.text(key, required=True) for key in statuses.data},
        use_history=sources.flag("git", True),
        disabled_rules={key: masked(disabled.text(key, required=True)) for key in disabled.data},
        max_diff_kb=review.number("max_diff_kb", Config.max_diff_kb),
        publish_shared_rules=review.flag("publish_shared_rules", False),
        write_back=top.flag("write_back", True),
        **upkeep_settings,
        refusal=refusal,
        warnings=(
            *faults,
            *filter(None, [refusal]),
            *top.unknown((*_KEYS, *_LORGEN_KEYS, *TICKET_SITES)),
            *sources.unknown(("adr_dirs", "include", "exclude", "status", "git", *_LORGEN_SOURCE_KEYS, *TICKET_SITES)),
            *rules.unknown(("disabled",)),
            *review.unknown(("max_diff_kb", "publish_shared_rules")),
        ),
    )


def _refusal_of_sites(top: YamlFields) -> str:
    """Whoever names the site gets the token."""
    named = " and ".join(key for key in TICKET_SITES if key in top.data or key in top.section("sources").data)
    advice = "only your own config, or a job's variables, can name a site for tickets; see docs/tickets.md"
    return named and f"{top.where}what it says of {named} is ignored: {advice}"


def _extension(entry: dict[str, Any], where: str) -> Extension:
    """No error repeats the address: it can hold a password."""
    fields = YamlFields(entry, where)
    if unknown := fields.unknown(Extension._fields):
        raise InputError(unknown[0])
    repo, rev = fields.text("repo", required=True), fields.text("rev").lower()
    if not GIT_URL.fullmatch(repo):
        raise fields.error("repo", "must be an https, ssh, http or git address with no password, or an absolute path")
    if not _COMMIT_ID.fullmatch(rev):
        raise fields.error(
            "rev", "must be a full commit id, since a branch or a tag can move; `git ls-remote` shows it"
        )
    return Extension(repo, rev, fields.globs("include"), fields.globs("exclude"))


def _upkeep_settings(top: YamlFields) -> tuple[dict[str, Any], list[str]]:
    """The settings of `record` and `learn`, and their warnings. A bad one stops no review, as none depends on it."""
    readers: dict[str, Callable[[], Any]] = {
        "write_adr": lambda: top.section("outputs").flag("write_adr", False),
        "adr_dir": lambda: top.section("outputs").text("adr_dir").removeprefix("./").rstrip("/"),
        "read_comments": lambda: top.section("sources").flag("code_comments", True),
        "read_pulls": lambda: github().flag("enabled", True),
        "pulls_repo": lambda: github().text("repo"),
        "pulls_days": lambda: github().number("pr_lookback_days", Config.pulls_days, least=0),
        "pulls_count": lambda: github().number("pr_lookback_count", Config.pulls_count, least=0),
        "repo_notes": lambda: top.section("wiki").texts("repo_notes"),
        "wiki_pages": lambda: top.section("wiki").mappings("pages", "title"),
    }

    def github() -> YamlFields:
        return top.section("sources").section("github")

    values, faults = {}, []
    for name, read in readers.items():
        try:
            values[name] = read()
        except InputError as error:
            faults.append(f"{error}; it is ignored")
    return values, list(dict.fromkeys(faults))


@dataclass(frozen=True)
class UserConfig:
    models: tuple[str, ...] = ()
    verifier: str = ""
    jobs: int = 0
    """Calls at once, for each model. 0 leaves it to the kind of back end."""
    top: YamlFields = field(default_factory=lambda: YamlFields({}, ""))
    """The whole file. The sites for tickets are read from it only by a run that asks them."""

    def verifier_for(self, models: tuple[str, ...]) -> str | None:
        """The usual verifier goes with the usual models: naming others must not send code somewhere unnamed."""
        return self.verifier if self.verifier and models and models == self.models else None


def load_user_config() -> UserConfig:
    path = config_dir() / "config.yaml"
    try:
        text = decode_prose(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        text = ""
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    top = YamlFields(load_mapping(text, str(path)), f"{path}: ")
    if unknown := top.unknown(("model", "verifier", "jobs", *TICKET_SITES)):
        raise InputError(unknown[0])
    named = os.environ.get("DECISIS_MODEL", "").strip()
    models = (named,) if named else top.texts("model")
    return UserConfig(models, top.text("verifier"), top.number("jobs", UserConfig.jobs), top)
