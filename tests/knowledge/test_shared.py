"""`extends`, against git's own servers on loopback."""

import os
import socket
import subprocess
from contextlib import closing
from dataclasses import dataclass

import pytest

from decisis._core.config import parse_config
from decisis._core.errors import InputError
from decisis._forges.sites import locate_pull
from decisis._pulls.discussion import Discussion
from decisis._repo import pinned

from support.github import GitHub
from support.pulls import Proposal
from support.repo import Repo, everything_under
from support.samples import (
    BREACH,
    MONEY,
    MONEY_PATH,
    MONEY_QUOTE,
    NO_FLOAT,
    RULE_PATH,
    WITH_CHECK,
    adr,
    claim,
    own_rule,
)

CONFIG = ".decisis/config.yaml"
NO_EVAL = "Never call `eval`."
EVAL = {"run.py": "eval(text)\n"}
FLOAT = {"pay.py": BREACH}
REV = "a" * 40


@dataclass
class Standards:
    repo: Repo
    url: str

    @property
    def rev(self):
        return self.repo.git("rev-parse", "HEAD")

    @property
    def name(self):
        return f"127.0.0.1/acme/{self.repo.root.name}@{self.rev[:12]}"

    def config(self, more=""):
        return {CONFIG: f"extends: [{{repo: '{self.url}', rev: {self.rev}, {more}}}]\n"}


@pytest.fixture
def host(tmp_path):
    """A second server, which the environment does not name."""
    with closing(GitHub(tmp_path / "host")) as host:
        yield host


@pytest.fixture
def publish(tmp_path, host):
    def publish(files, name="standards", on=host, private=False):
        repo = Repo.create(tmp_path / name).commit(files)
        return Standards(repo, on.create_repo(repo, name, private).clone_url)

    return publish


def sources(result):
    assert result.code == 0, result.out + result.err
    return sorted(each["rule_source"] for each in result.findings)


def test_a_finding_cites_the_other_repository_in_every_format(repo, publish):
    standards = publish(WITH_CHECK)
    repo.commit(standards.config()).write(FLOAT)
    [finding] = repo.review().findings
    assert (finding["severity"], finding["rule_id"], finding["rule_quote"]) == (
        "must_fix",
        "money/no-float",
        MONEY_QUOTE,
    )
    for form in ("text", "markdown", "html", "sarif", "rdjson", "gitlab", "github"):
        shown = repo.run("review", "--format", form).out.replace("\\", "")
        assert f"{standards.name}/{MONEY_PATH}:13" in shown.replace("&#8203;", ""), form
    assert f"{standards.name}/{MONEY_PATH}" in repo.context("pay.py").knowledge


def test_a_model_is_given_its_words_and_a_breach_of_them_makes_no_lesson(repo, publish, server):
    standards = publish({MONEY_PATH: MONEY})
    server.on(compare=lambda request: {"findings": [claim(request)]})
    result = repo.commit(standards.config()).write(FLOAT).review()
    assert (sources(result), result.places) == ([f"{standards.name}/{MONEY_PATH}"], [("pay.py", 2, "must_fix")])
    assert "Invoices should be rounded" in server.asked("verify")[0].input
    assert not (repo.root / ".decisis/knowledge").exists()


def test_only_what_is_meant_for_others_is_shared(repo, publish):
    texts = {name: f"# {name}\n\n{NO_EVAL}\n" for name in ("CONTRIBUTING.md", "AGENTS.md", "python-style-guide.md")}
    texts |= {
        "choices/a.md": adr("A", NO_EVAL),
        "choices/b.md": adr("B", NO_EVAL),
        CONFIG: "sources: {adr_dirs: [choices]}",
    }
    standards = publish(texts | {"tool/src/main.py": "", "tool/docs/adr/0001-a.md": adr("1. Tool", NO_EVAL)})

    def shared(more=""):
        result = repo.commit(standards.config(more)).context("eval.py", "--depth", "deep")
        listed = repo.run("sources", "--format", "json").json["documents"]
        return sorted(each["path"].removeprefix(f"{standards.name}/") for each in listed), result.json["warnings"]

    documents, [warning] = shared()
    assert (
        documents == ["choices/a.md", "choices/b.md", "python-style-guide.md"] and "tool/docs/adr/0001-a.md" in warning
    )
    assert shared("include: [AGENTS.md], exclude: [b.md, tool]") == (
        ["AGENTS.md", "choices/a.md", "python-style-guide.md"],
        [],
    )


@pytest.mark.parametrize("target", [("--working",), ("--range", "HEAD^..HEAD")])
def test_a_change_can_neither_drop_nor_move_nor_add_a_source(repo, publish, host, target):
    standards, other = publish(WITH_CHECK), publish({"adr/0001-a.md": NO_EVAL}, "other")
    repo.commit(standards.config()).write(other.config() | FLOAT | EVAL)
    result = (repo.commit() if "--range" in target else repo).review(*target)
    assert sources(result) == [f"{standards.name}/{MONEY_PATH}"]
    assert "holds once it is merged" in result.json["warnings"][0]
    assert not any("other" in request.path for request in host.requests)


def test_in_ci_no_command_fetches_what_the_checked_out_change_names(repo, publish, host):
    standards = publish(WITH_CHECK)
    repo.commit({"a.py": ""}).git("switch", "-qc", "topic")
    repo.commit(standards.config()).write(FLOAT)
    os.environ["CI"] = "true"
    codes = [
        repo.run(*args).code for args in (("rules", "test"), ("audit",), ("review", "--working"), ("context", "a.py"))
    ]
    codes.append(repo.run("rules", "warm", "--model", "cmd:false").code)
    assert (codes, host.requests) == ([3, 3, 3, 3, 3], [])
    repo.git("branch", "-f", "main")
    assert repo.run("rules", "test").code == 0


def test_an_ignored_config_extends_unless_the_change_is_what_ignores_it(repo, publish, host):
    repo.commit({"a.py": ""}).write(publish(WITH_CHECK).config() | FLOAT | {".gitignore": ".decisis"})
    assert "is not followed" in repo.review().json["warnings"][0] and host.requests == []
    assert len(sources(repo.write({"pay.py": None}).commit().write(FLOAT).review())) == 1


def test_it_works_offline_and_a_damaged_cache_is_fetched_anew(repo, publish, host, home):
    repo.commit(publish(WITH_CHECK).config()).write(FLOAT)
    runs = [repo.spawn("review", "--fail-on", "must_fix") for _ in range(2)]
    assert [(run.communicate()[1], run.returncode) for run in runs] == [("", 1)] * 2
    [pack] = (home / "cache/decisis/pinned").iterdir()
    for damaged in (b"", pack.read_bytes()[:-30], pack.read_bytes()[:100] + b"x" + pack.read_bytes()[101:]):
        pack.write_bytes(damaged)
        assert len(sources(repo.review())) == 1
    before = everything_under(repo.root / ".git")
    host.close()
    assert len(sources(repo.review())) == 1 and everything_under(repo.root / ".git") == before


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("down", "Failed to connect"),
        ("private", "it is private or does not exist"),
        ("rev", "no branch or tag of it has that commit"),
        ("broken", f"{RULE_PATH}: rules must be a list"),
        ("empty", "it has no decision"),
        ("stalled", "not fetched within"),
    ],
)
def test_a_source_that_cannot_be_had_is_no_pass(repo, publish, host, monkeypatch, fault, cause):
    files = {"broken": {RULE_PATH: "rules: 1"}, "empty": {"CONTRIBUTING.md": NO_EVAL}}.get(fault, WITH_CHECK)
    standards = publish(files, private=fault == "private")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        if fault == "stalled":
            monkeypatch.setattr(pinned, "_SECONDS", 0.2)
            standards.url = f"git://127.0.0.1:{silent.getsockname()[1]}/acme/standards"
        if fault == "rev":
            standards.repo.commit()
        if fault == "down":
            host.close()
        result = repo.commit(standards.config()).write({"a.py": "x = 1\n"}).review()
        [failure] = result.json["failures"]
        assert (result.code, result.states) == (3, {"a.py": "failed"})
        assert standards.name in failure and cause in failure
        assert repo.write({"a.py": None, CONFIG: "write_back: true\n"}).review().code == 0


@pytest.mark.parametrize("command", [("sources",), ("context", "a.py")])
def test_a_listing_without_the_shared_rules_is_incomplete(repo, publish, command):
    standards = publish(WITH_CHECK, private=True)
    result = repo.commit({**standards.config(), "a.py": "x = 1\n"}).run(*command)
    assert result.code == 3
    assert "INCOMPLETE" in result.out and "could not be had" in result.out
    assert "No written decision" not in result.out


def test_a_kill_during_the_fetch_leaves_nothing_in_the_way(repo, publish, home):
    standards = publish(WITH_CHECK)
    repo.commit(standards.config()).write(FLOAT)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        detour = f"url.git://127.0.0.1:{silent.getsockname()[1]}/a.insteadOf"
        stalling = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": detour, "GIT_CONFIG_VALUE_0": standards.url}
        silent.settimeout(120)
        with repo.spawn("review", env=os.environ | stalling) as run, silent.accept()[0]:
            run.kill()
    assert not (home / "cache/decisis/pinned").exists() and len(sources(repo.review())) == 1


def test_no_credential_goes_to_another_host(repo, publish, host, github, home):
    standards = publish(WITH_CHECK, private=True)
    github.create_repo(repo.commit(standards.config()))
    (asker := home / "asker").write_text(f"#!/bin/sh\ntouch {home}/asked\necho password\n")
    asker.chmod(0o755)
    for scope in ("--local", "--global"):
        repo.git("config", scope, "http.extraHeader", "Authorization: Bearer of-the-forge")
        repo.git("config", scope, "credential.helper", "!f() { echo username=a; echo password=b; }; f")
        repo.git("config", scope, "core.askPass", str(asker))
    os.environ.update(GIT_ASKPASS=str(asker), GIT_CONFIG_COUNT="1", GIT_CONFIG_KEY_0="http.extraHeader")
    os.environ.update(GIT_CONFIG_VALUE_0="Authorization: Bearer of-the-job")
    os.environ.update(GIT_CONFIG_PARAMETERS="'http.extraHeader'='Authorization: Bearer of-the-caller'")
    repo.git("config", "--global", f"http.{host.web}/.extraHeader", "X-Gate: open")
    assert repo.write(FLOAT).review().code == 3
    assert host.requests and not any("authorization" in each.headers for each in host.requests)
    assert not (home / "asked").exists() and host.requests[0].headers["x-gate"] == "open"

    helper = f"!f() {{ echo username=a; echo password={host.token()}; }}; f"
    repo.git("config", "--global", f"credential.{host.web}.helper", helper)
    assert len(sources(repo.review())) == 1


@pytest.mark.parametrize("detour", ["redirect", "insteadOf"])
def test_the_forges_token_follows_no_detour(repo, publish, host, github, detour):
    repo.commit(publish(WITH_CHECK, on=github, private=True).config()).write(FLOAT)
    if detour == "redirect":
        there = {"Location": f"{host.web}/acme/standards.git/info/refs?service=git-upload-pack"}
        github.fail_next("GET", "info/refs", 301, headers=there, times=2)
    else:
        repo.git("config", "--global", f"url.{host.web}.insteadOf", github.web)
    assert repo.review().code == 3
    assert bool(host.requests) == (detour == "insteadOf")
    assert not any("authorization" in each.headers for each in host.requests)


@pytest.mark.parametrize("over_ssh", [False, True])
def test_a_pull_request_gets_a_private_repository_of_its_forge(repo, publish, forge, over_ssh):
    standards = publish(WITH_CHECK, on=forge, private=True)
    if over_ssh:
        standards.url, os.environ["GIT_SSH_COMMAND"] = f"git@127.0.0.1:{forge.repo.full_name}.git", "false"
    pull = Proposal.open(repo, forge, FLOAT, base=standards.config(), private=True)
    pull.on_a_fresh_runner()
    [comment] = pull.ours
    assert f"@{standards.rev[:12]}/{MONEY_PATH}:13`" in comment["body"]


def published(pull):
    """All that the pull request has, with what its markers hold."""
    ref = locate_pull(f"{pull.forge.repo.full_name}#{pull.number}", {})
    with closing(ref.repo.site.connect()) as client:
        markers = [each.entry.to_json() for each in Discussion.read(client, ref).posted.values()]
    assert markers
    return f"{[each['body'] for each in (*pull.ours, *pull.reviews)]} {pull.summary} {markers}"


@pytest.mark.parametrize("is_allowed", [False, True])
def test_the_formats_for_ci_have_a_shared_rules_words_only_if_the_config_allows(repo, publish, tmp_path, is_allowed):
    config = publish(WITH_CHECK).config()[CONFIG] + f"review: {{publish_shared_rules: {is_allowed}}}\n"
    repo.commit({CONFIG: config}).write(FLOAT).review("--out", str(tmp_path / "run"))
    shown = [repo.run("review", "--format", form).out for form in ("sarif", "rdjson", "gitlab", "github")]
    for text in (*shown, (tmp_path / "run/findings.sarif").read_text()):
        assert [words in text for words in ("be held in", "Money is Decimal", "Decimal(amount)")] == [is_allowed] * 3
        assert MONEY_PATH in text
    assert MONEY_QUOTE in repo.run("review", "--format", "text").out


def test_a_change_cannot_allow_that_itself(repo, publish):
    config = publish(WITH_CHECK).config()
    repo.commit(config).write(FLOAT | {CONFIG: config[CONFIG] + "review: {publish_shared_rules: true}\n"})
    shown = repo.run("review", "--format", "sarif").out
    assert "money/no-float" in shown and "Decimal" not in shown


def test_a_pull_request_links_a_shared_rule_and_never_gets_a_models_words_on_it(repo, publish, github, server):
    standards = publish({MONEY_PATH: MONEY}, on=github, private=True)
    words = dict.fromkeys(("title", "problem", "reason", "suggestion", "replacement"), "zebra")
    server.on(compare=lambda request: {"findings": [claim(request, **words)] if "float(" in request.input else []})
    pull = Proposal.open(repo, github, FLOAT, base=standards.config())
    assert pull.review().findings[0]["title"] == "zebra" and pull.send().json["inline"] == 1
    assert f"/acme/standards/blob/{standards.rev[:12]}/{MONEY_PATH}#L13)" in pull.ours[0]["body"]
    server.on(compare={"findings": []})
    pull.push({"pay.py": "def total(amount):\n    return amount\n"})
    assert pull.review().code == 0 and pull.send().json["findings"][0]["state"] == "fixed"
    assert "zebra" not in published(pull) and "be held in" not in published(pull)


def test_a_fresh_runner_knows_a_finding_that_was_posted_without_words(repo, publish, github):
    pull = Proposal.open(repo, github, FLOAT, base=publish(WITH_CHECK).config())
    assert [pull.on_a_fresh_runner()["inline"] for _ in range(2)] == [1, 0]
    pull.push({"pay.py": BREACH.rstrip() + "  # decisis: allow money/no-float -- a chart\n"})
    assert [each["state"] for each in pull.on_a_fresh_runner()["findings"]] == ["lapsed"]


def test_a_shared_rule_that_fails_is_reported_without_its_example(repo, publish):
    standards = publish(own_rule("{regex: a}", extra="bad: [zulu]"))
    result = repo.commit(standards.config()).write(FLOAT).run("review", "--format", "sarif")
    assert result.code == 3 and "rules test" in result.out and "zulu" not in result.out + result.err


def test_the_cache_that_ci_warms_holds_no_shared_words(repo, publish, server):
    repo.commit(publish({MONEY_PATH: MONEY}).config())
    os.environ["CI"] = "true"
    assert repo.run("rules", "warm").code == 0 and server.asked("investigate") == []
    del os.environ["CI"]
    assert repo.run("rules", "warm").code == 0 and len(server.asked("investigate")) == 1


def test_an_old_server_gives_a_commit_that_is_no_tip(repo, tmp_path):
    standards = Repo.create(tmp_path / "standards").commit(WITH_CHECK)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    repo.commit(Standards(standards, f"git://127.0.0.1:{port}/standards").config()).write(FLOAT)
    standards.commit({RULE_PATH: None})
    repo.git("config", "--global", "protocol.version", "0")
    program = f"{repo.git('--exec-path')}/git-daemon"
    options = ("--export-all", "--reuseaddr", "--listen=127.0.0.1", f"--port={port}", f"--base-path={tmp_path}")
    with subprocess.Popen([program, "--verbose", *options], stderr=subprocess.PIPE) as daemon:
        try:
            assert b"Ready" in daemon.stderr.readline()
            assert len(sources(repo.review())) == 1
        finally:
            daemon.terminate()


def test_what_a_source_extends_is_followed_and_read_once(repo, publish):
    company = publish(WITH_CHECK, "company")
    team = publish(company.config() | {"adr/0001-eval.md": adr("1. Eval", NO_EVAL)}, "team")
    both = "".join(f"- {{repo: '{each.url}', rev: {each.rev}}}\n" for each in (team, company))
    expected = [f"{company.name}/{MONEY_PATH}", f"{team.name}/adr/0001-eval.md"]
    assert sources(repo.commit(team.config()).write(FLOAT | EVAL).review()) == expected
    repo.write({CONFIG: f"extends:\n{both}"}).git("commit", "-qm", "Both", CONFIG)
    assert sources(repo.review()) == expected


def test_waivers_and_disabled_rules_outlast_a_new_revision(repo, publish):
    standards = publish(WITH_CHECK | {"adr/0001-eval.md": adr("1. Eval", NO_EVAL)})
    [finding] = repo.commit(standards.config()).write(EVAL).review().findings
    standards.repo.commit({"README.md": "Hello"}).git(
        "push", "-q", str(standards.repo.root.parent / "host/acme/standards.git"), "main"
    )
    repo.write(standards.config() | {"run.py": None})
    assert repo.run("rules", "disable", "money/no-float", "--reason", "Not here").code == 0
    result = (
        repo.commit().write(FLOAT | {"run.py": f"eval(text)  # decisis: allow {finding['rule_id']} -- ours\n"}).review()
    )
    assert (result.findings, result.rejections) == ([], ["waived on line 1: ours"])


def test_two_rules_with_one_id_both_apply(repo, publish):
    standards = publish(WITH_CHECK)
    ours = "rules: [{id: money/no-float, summary: No eval, level: MUST, check: {regex: eval}}]"
    result = repo.commit(standards.config() | {RULE_PATH: ours}).write(FLOAT | EVAL).review()
    assert {each["path"]: each["rule_id"] for each in result.findings} == {
        "pay.py": "standards/money/no-float",
        "run.py": "money/no-float",
    }
    repo.write({"pay.py": None, "run.py": None}).run("rules", "disable", "money/no-float", "--reason", "Ours only")
    assert list(repo.commit().write(FLOAT | EVAL).review().places) == [("pay.py", 2, "must_fix")]


def test_an_adr_number_means_the_adr_of_its_own_repository(repo, publish):
    standards = publish(
        {MONEY_PATH: MONEY, RULE_PATH: NO_FLOAT, "docs/adr/0009-b.md": adr("9. B", "Supersedes ADR-1.")}
    )
    ours = {"docs/adr/0001-eval.md": adr("1. Eval", NO_EVAL), "docs/adr/0003-a.md": adr("3. A", "We use tabs.")}
    repo.commit(
        standards.config() | ours | {"docs/adr/0004-b.md": adr("4. B", "Spaces.", "Accepted. Supersedes ADR-3")}
    )
    result = repo.commit(FLOAT | EVAL, "Departs from ADR-3").review("--range", "HEAD^..HEAD")
    assert result.places == [("pay.py", 2, "must_fix"), ("run.py", 1, "should_fix")]
    assert repo.run("audit", "--format", "json").out.count("0009-b.md") == 0
    assert "adr/0005-" in repo.run("record", "Queues carry JSON", "--adr").out


def test_the_upkeep_commands_read_it_and_write_nothing_of_it(repo, publish):
    standards = publish(WITH_CHECK | {"adr/0001-eval.md": adr("1. Eval", NO_EVAL)})
    repo.commit(standards.config() | FLOAT)
    assert f"{standards.name}/{MONEY_PATH}" in repo.run("rules", "list").out
    assert "pay.py" in repo.run("audit").out
    assert MONEY_QUOTE in repo.run("why", "why no float amounts").out
    assert "0001-eval" not in repo.run("rules", "compile", "--dry-run").out
    assert repo.git("status", "--porcelain") == ""


def test_a_package_extends_for_itself_and_is_fetched_only_when_touched(repo, publish, host):
    standards = publish(own_rule("{regex: float}", extra="paths: [src/**]"))
    repo.commit({f"{package}/{CONFIG}": standards.config()[CONFIG] for package in ("a", "b")})
    assert (repo.write({"src/pay.py": BREACH}).review().findings, host.requests) == ([], [])
    result = repo.write(dict.fromkeys(["a/src/pay.py", "a/pay.py", "b/src/pay.py"], BREACH)).run(
        "review", "--format", "github"
    )
    assert [f"file={path}" in result.out for path in ("a/src/pay.py", "b/src/pay.py", "a/pay.py", "src/")] == [
        True,
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    "address",
    [
        "https://h.example/a/b.git",
        "ssh://git@h:22/a",
        "git@h.example:a/b.git",
        "alias:b",
        "/srv/a b.git",
        "file:///srv/a",
    ],
)
def test_addresses(address):
    assert parse_config(f"extends: [{{repo: '{address}', rev: {REV}}}]".encode(), "c").extends[0].repo == address


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        *((f"repo: '{each}', rev: {REV}", "repo must be") for each in ("ext::true", "--help", "ftp://h/a", "../a")),
        (f"repo: 'https://me:swordfish@h/a', rev: {REV}", "no password"),
        *((f"repo: /a, rev: {each}", "full commit id") for each in ("main", "abc1234", "")),
        (f"repo: /a, ref: {REV}", "did you mean rev"),
    ],
)
def test_what_is_refused(entry, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        parse_config(f"extends: [{{{entry}}}]".encode(), "c")
    assert "swordfish" not in str(refusal.value)
