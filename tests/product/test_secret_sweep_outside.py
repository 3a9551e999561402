"""The sweep for secrets, where Decisis talks to others: a forge, an agent over MCP, and tests in a sandbox."""

import asyncio
import os
import sys

import pytest

from decisis._pulls.discussion import marker_state

from support import outer
from support.defects import BUGGY, PAGES, defect, finds
from support.planted import BECAUSE, change, plant_base, question
from support.pulls import TWO_BREACHES, WITH_TWO_CHECKS, Proposal
from support.repo import DECISIS, everything_under
from support.samples import MONEY_PATH
from support.stand_in import git

with_and_without = pytest.mark.parametrize("model", ["none", "ollama:stand-in"])


def objects_in(folder):
    return set(git(folder, "cat-file", "--batch-all-objects", "--batch-check").split("\n"))


@with_and_without
def test_a_pull_request(repo, sweep, github, home, model):
    line, named = sweep.line, ("--model", model)
    github.create_repo(plant_base(repo, sweep), private=True)
    issue = github.open_issue(line("issue title"), sweep.lines("issue"))
    repo.git("checkout", "-qb", branch := sweep.name("branch"))
    repo.commit(change(sweep) | {".env": b"A=1\n"}, line("subject"))
    body = f"Fixes #{issue}. {BECAUSE}\n{sweep.lines('pull body')}"
    number = github.open_pull(repo, branch, title=line("pull title"), body=body)
    github.say(number, "maintainer", f"{BECAUSE} {line('comment')}")
    github.request_review(number)
    sweep.run(repo, "review", "--pr", str(number), *named)
    sweep.run(repo, "send", "--dry-run", "--include", "nit")
    sweep.run(repo, "send", "--yes", "--include", "nit")
    first, second, *_ = github.inline(number)
    github.reply(number, first, "author", line("reply"))
    github.reply(number, second, "maintainer", f"decisis: dismiss {line('dismissal')}")
    github.reply(number, first, "author", f"decisis: {line('question in a thread')}")
    github.reply(number, first, "maintainer", f"decisis: remember {line('remembered')}")
    github.push(repo.commit({"pay.py": change(sweep)["pay.py"] + "b = 1\n"}), branch)
    github.request_review(number)
    assert "posted" in sweep.run(repo, "watch", "--once", "--send", *named).out
    github.fail_next("GET", r"/pulls/\d+$", 422, body={"message": line("forge error")})
    sweep.run(repo, "review", "--pr", str(number), *named, codes=(2, 3))
    github.close_pull(number)
    sweep.run(repo, "learn", *named)
    sweep.run(repo, "why", "outage of the pool", *named)
    for request in github.requests:
        sweep.add(f"forge {request.method}", [request.path, request.query, request.body])
    sweep.check(
        "added lines, comment, dismissal, file name, forge error, pull title, remembered, reply",
        by_a_model="issue, issue title, pull body, question in a thread, reply of compare, reply of reply",
    )

    # A clone is the repository itself, and cannot be masked. It is private, and Decisis adds no object to it.
    (clone,) = home.glob("cache/decisis/clones/*")
    assert clone.stat().st_mode & 0o077 == 0
    assert objects_in(clone) <= objects_in(github.home.folder) | objects_in(repo.root)


def test_a_password_that_only_the_diff_gives_away(repo, github, server, home):
    value = "Qv7mK2" + "xw9TbR4n"
    files = {"pay.py": TWO_BREACHES, "db.py": f'password = "{value}"\n'}
    pull = Proposal.open(repo, github, files, WITH_TWO_CHECKS, title=f"Switch to {value}", body=f"It is {value} now.")
    github.request_review(pull.number)
    github.say(pull.number, "maintainer", f"Is {value} new?")
    said = [repo.run("watch", "--once", "--send").out]
    github.reply(pull.number, pull.ours[0], "maintainer", f"decisis: dismiss `{value}` is only for staging")
    github.reply(pull.number, pull.ours[1], "author", f"decisis: what of {value}?")
    server.on(reply={"points": [{"text": f"It is {value}.", "path": "db.py", "line": 1, "quote": "password = "}]})
    said += [pull.review("--model", "host").out, pull.review().out]
    github.reply(pull.number, pull.ours[1], "maintainer", f"decisis: dismiss PW={value}, as above")
    said += [pull.send().out, pull.summary, str(marker_state(pull.summary, "summary"))]
    said += [each["body"] for each in github.inline(pull.number) if each["author"] == "reviewer"]
    assert "It is " in said[-1] and "what of" in server.all_text and value not in server.all_text
    assert "2 dismissed" in pull.summary and "is only for staging" in pull.summary
    assert not [text for text in said if value in text]
    assert not [path for path, data in everything_under(home / "state").items() if value.encode() in data]


@with_and_without
def test_the_tools_of_an_agent(repo, sweep, home, model):
    from mcp import Client, StdioServerParameters

    plant_base(repo, sweep).write(change(sweep))
    calls = [
        ("decisions", {"paths": ["pay.py", sweep.name("path argument")]}),
        ("review", {}),
        ("review", {"target": sweep.line("bad target")}),
        ("review", {"files": {"a": sweep.line("mistyped argument")}}),
        ("why", {"question": question(sweep, "question")}),
        (
            "record",
            {"text": sweep.lines("record text"), "why": sweep.line("record why"), "beside": ["AGENTS.md", MONEY_PATH]},
        ),
    ]

    async def talk():
        args = ["-c", 'exec "$@" 2>"$HOME/mcp.log"', "sh", *DECISIS, "mcp", "--model", model]
        server = StdioServerParameters(command="sh", args=args, env=dict(os.environ), cwd=repo.root)
        async with Client(server, read_timeout_seconds=120) as client:
            for name, arguments in calls:
                sweep.add(f"tool {name}", (await client.call_tool(name, arguments)).model_dump_json())

    asyncio.run(talk())
    sweep.add_what_is_stored(repo)
    sweep.check("bad target, file name, record text, record why", by_a_model="question, reply of compare")


def test_what_a_test_prints(repo, sweep, server, tmp_path):
    (programs := tmp_path / "programs").mkdir()
    (programs / "bwrap").symlink_to(outer.bubblewrap())
    os.environ.update(PATH=f"{programs}{os.pathsep}{os.environ['PATH']}", VIRTUAL_ENV=sys.prefix)
    repo.commit(
        {"pages.py": PAGES, "said.txt": sweep.lines("test output"), "why.txt": sweep.line("assertion", most=200) + "\n"}
    )
    code = f"""from pages import *
# {sweep.line("test code")}
def test_it():
    print(open("said.txt").read())
    assert last_page(5, 2) == 3, open("why.txt").read() + open("said.txt").read()
"""
    server.on(hunt=finds(defect()), prove={"path": "tests/test_it.py", "code": code})
    before = everything_under(repo.write({"pages.py": BUGGY}).root / ".git")
    assert sweep.run(repo, "review", "--prove", "--format", "json").findings[0]["test"]["on_head"]
    assert everything_under(repo.root / ".git") == before
    sweep.check("assertion, test code, test output")
