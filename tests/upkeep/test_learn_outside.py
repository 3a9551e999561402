"""`learn` with a forge, ledgers and a model."""

import json
import os
from pathlib import Path

import pytest

from support.learning import OUTAGE, RULE, learn, titles
from support.pulls import Proposal

REMARK = "Please pass a timeout to every HTTP request, because a hung socket blocks the worker."
CENTURY = {".decisis/config.yaml": "sources: {github: {pr_lookback_days: 36500}}\n"}
KEPT = {"candidate": 1, "quote": OUTAGE[:50], "kind": "lesson", "title": "Keep the pool below the database's limit"}


@pytest.fixture
def told(repo):
    return repo.commit({"db.py": "pool_size = cpu_count()\n", "pay.py": f"# {RULE}\n"}, f"Cap the pool\n\n{OUTAGE}")


def test_a_remark_on_several_pull_requests_becomes_a_convention(repo, forge):
    forge.create_repo(repo.commit(CENTURY))
    for name in ("one", "two"):
        repo.git("checkout", "-qb", name)
        number = forge.open_pull(repo.commit({f"{name}.py": "x = 1\n"}), name)
        forge.say(number, "maintainer", REMARK)
        forge.say(number, "author", "I rebased this branch onto main because the merge queue had a conflict.")
        forge.close_pull(number)
    [item] = learn(repo)["proposals"]
    refs = ["!1", "!2"] if forge.kind == "gitlab" else ["#1", "#2"]
    assert (item["text"], [each["ref"] for each in item["sources"]]) == (REMARK, refs)
    assert learn(repo)["read"]["pulls"] == 0


def test_a_dismissal_proposes_a_patch_once(repo, github):
    pull = Proposal.open(repo, github)
    pull.on_a_fresh_runner()
    github.reply(pull.number, pull.ours[1], "maintainer", "decisis: dismiss rates are not money")
    github.close_pull(pull.number)
    os.environ["XDG_STATE_HOME"] += "-other"
    [patch] = learn(repo.write(CENTURY))["proposals"]
    assert "rates are not money" in (repo.root / patch["path"]).read_text()
    assert not learn(repo.write({patch["path"]: None}))["proposals"]


def test_a_rejection_in_a_ledger_proposes_a_patch(repo, github):
    pull = Proposal.open(repo, github)
    pull.on_a_fresh_runner()
    github.reply(pull.number, pull.ours[1], "maintainer", "decisis: dismiss rates are not money")
    pull.review()
    [patch] = learn(repo)["proposals"]
    assert patch["kind"] == "patch" and "ledger" in patch["text"]


def test_a_failing_forge_loses_nothing_else(told, github):
    github.create_repo(told)
    github.fail_next("GET", "/pulls", 500, times=20)
    report = learn(told, code=3)
    assert report["status"] == "incomplete" and titles(report) == ["Cap the pool"]


def test_no_site_is_asked_without_a_token_nor_about_a_repository_that_only_the_config_names(told, github):
    github.create_repo(told)
    learn(told.write({".decisis/config.yaml": "sources: {github: {repo: acme/private}}\n"}))
    del os.environ["GITHUB_TOKEN"]
    learn(told.write({".decisis/config.yaml": ""}))
    assert not github.requests


def test_a_model_words_items_and_an_invented_quote_is_dropped(told, server):
    server.on(learn={"items": [KEPT, KEPT | {"candidate": 2}, KEPT | {"candidate": 9}]})
    report = learn(told)
    assert (titles(report), report["dropped"]) == ([KEPT["title"]], {"the model's quote is not in the source": 1})
    assert not learn(told, "--no-cache")["proposals"] and len(server.asked("learn")) == 1


def test_the_host_answers_and_the_run_resumes(told):
    waiting = learn(told, "--model", "host", code=4)
    [request] = waiting["pending"]
    assert not waiting["proposals"] and OUTAGE in Path(request["file"]).read_text()
    assert told.run("answer", request["id"], "-", stdin=json.dumps({"items": [KEPT]}).encode()).code == 0
    assert titles(told.run("resume", waiting["run"]).json) == [KEPT["title"]]
