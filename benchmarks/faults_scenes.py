"""The commands that `faults.py` disturbs, each in a small world that can be put back as it was."""

import copy
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

from support import documents
from support.github import GitHub
from support.learning import OUTAGE, RULE
from support.pulls import Proposal
from support.repo import DECISIS, Repo
from support.samples import BREACH, MONEY, MONEY_PATH, WITH_CHECK, claim
from support.server import StandIn

DISKS = ("repo", "cache", "state", "tmp", "out")
_API = ("--model", "openai:stand-in")
_JSON = ("--format", "json")
_RELAY = """
import json, socket, sys
asked = json.load(sys.stdin)
body = json.dumps({"model": "m", "messages": [{"content": asked[key]} for key in ("instructions", "input")]}).encode()
line = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
line.sendall(b"POST /v1/chat/completions HTTP/1.0\\r\\nContent-Length: %d\\r\\n\\r\\n%s" % (len(body), body))
print(json.loads(line.makefile("rb").read().partition(b"\\r\\n\\r\\n")[2])["choices"][0]["message"]["content"])
"""


class World:
    """Each of DISKS is a file system of its own."""

    def __init__(self, root):
        self.root, self.model, self.github = root, StandIn(), None
        self.model.on(
            compare=lambda request: {"findings": [claim(request)] * ("pay.py" in request.input)},
            document=documents.says(documents.flaw(), documents.small()),
        )
        for disk in DISKS:
            (root / disk).mkdir()
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256m", "faults", root / disk], check=True)
        (root / "home").mkdir()
        (root / "home/.gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
        environment = {"PATH": os.environ["PATH"], "HOME": root / "home", "GIT_CONFIG_NOSYSTEM": 1}
        environment |= {"XDG_CACHE_HOME": root / "cache", "XDG_STATE_HOME": root / "state", "TMPDIR": root / "tmp"}
        environment |= {"OPENAI_BASE_URL": f"{self.model.url}/v1", "OPENAI_API_KEY": "dummy-key-1234"}
        os.environ.clear()
        os.environ.update({name: str(value) for name, value in environment.items()})

    def close(self):
        subprocess.run(["umount", "--lazy", *(self.root / disk for disk in DISKS)], check=True)

    def remount(self, disk, options):
        return not subprocess.run(
            ["mount", "-o", f"remount,{options}", self.root / disk], capture_output=True
        ).returncode

    def pages(self, disk):
        found = os.statvfs(self.root / disk)
        return found.f_blocks - found.f_bfree

    def written(self, disk):
        """How many of its files have changed since the scene was put back."""
        return sum(path.is_file() and path.stat().st_mtime > self.reset_at for path in (self.root / disk).rglob("*"))

    def empty(self):
        for entry in (entry for disk in DISKS for entry in (self.root / disk).iterdir()):
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()

    def decisis(self, *args, stdin=None):
        done = subprocess.run([*DECISIS, *args], cwd=self.root / "repo", input=stdin, capture_output=True, text=True)
        assert done.returncode in (0, 4), done.stderr
        return done.stdout


class Scene:
    def __init__(self, world, prepare):
        self.world, self.name, self._kept = world, prepare.__name__, world.root / "scenes" / prepare.__name__
        rules, kept_rules = world.root / "cache/decisis/secret-rules", world.root / "secret-rules"
        if rules.is_dir() and not kept_rules.exists():
            shutil.copytree(rules, kept_rules)
        world.empty()
        if kept_rules.exists():  # They take seconds to compile.
            shutil.copytree(kept_rules, rules)
        world.github = None
        self.args = [str(each) for each in prepare(world, Repo.create(world.root / "repo"))]
        self.github, self._forge = world.github, world.github and copy.deepcopy(world.github.hosted)
        self._kept.mkdir(parents=True)
        subprocess.run(["cp", "-a", *(world.root / disk for disk in DISKS), self._kept], check=True)

    def reset(self):
        self.world.empty()
        self.world.reset_at = time.time()
        subprocess.run(["cp", "-a", *self._kept.iterdir(), self.world.root], check=True)
        if self.github:
            self.github.log_in()
            self.github.hosted = copy.deepcopy(self._forge)
            [self.github.home] = self.github.hosted.values()

    @property
    def server(self):
        return self.github._server if self.github else self.world.model

    @property
    def posted(self):
        hub = self.github
        return (
            sorted(each["body"] for kind in (hub.inline, hub.reviews, hub.conversation) for each in kind(1))
            if hub
            else []
        )


def _breaking(world, repo, base, *model):
    """A store, a ledger and a cache with an earlier review in them, and a new breach."""
    repo.commit(base | {".decisis/config.yaml": "{}\n", ".decisis/.gitignore": "logs/\n"})
    repo.git("checkout", "-qb", "feature")
    repo.commit({"tax.py": "def tax(rate):\n    return float(rate)\n"})
    world.decisis("review", "--branch", *model)
    repo.commit({"pay.py": BREACH})
    return ["review", "--branch", *model, *_JSON]


def review_api(world, repo):
    return _breaking(world, repo, {MONEY_PATH: MONEY}, *_API)


def review_command(world, repo):
    (relay := world.root / "relay.py").write_text(_RELAY)
    script = f"sleep 600 & {shlex.join([sys.executable, '-IS', str(relay), str(world.model.server_port)])}"
    return _breaking(world, repo, {MONEY_PATH: MONEY}, "--model", f"cmd:sh -c {shlex.quote(script)}")


def review_checks(world, repo):
    return _breaking(world, repo, WITH_CHECK)


def review_to_files(world, repo):
    (report := world.root / "out/report.json").write_text('{"earlier": true}\n')
    return [*review_checks(world, repo), "-o", report, "--out", world.root / "out/run"]


def host_review(world, repo):
    repo.commit({MONEY_PATH: MONEY}).write({"pay.py": BREACH})
    return ["review", "--model", "host", *_JSON]


def _reply(world, pending):
    request = json.loads(Path(pending["file"]).read_bytes())
    script = world.model.scripts[request["role"]]
    return json.dumps(script(SimpleNamespace(**request)) if callable(script) else script)


def host_answer(world, repo):
    pending = json.loads(world.decisis(*host_review(world, repo)))["pending"][0]
    (reply := world.root / "reply.json").write_text(_reply(world, pending))
    return ["answer", pending["id"], reply]


def host_resume(world, repo):
    """The last `resume`, which finishes the review."""
    report = json.loads(world.decisis(*host_review(world, repo)))
    while True:
        for pending in report["pending"]:
            world.decisis("answer", pending["id"], "-", stdin=_reply(world, pending))
        if "verify" in [each["role"] for each in report["pending"]]:
            return ["resume", report["run"]]
        report = json.loads(world.decisis("resume", report["run"]))


def _intake(world, severity, words):
    finding = {"severity": severity, "claim": words, "anchor": {"file": documents.SPEC_PATH, "region": [9, 9]}}
    (file := world.root / f"{severity}.json").write_text(json.dumps([finding]))
    return ["ledger", "intake", file, "--ledger", documents.LEDGER]


def _with_a_ledger(world, repo):
    repo.commit({f"{documents.WORK}/brief.md": documents.BRIEF, documents.SPEC_PATH: documents.SPEC})
    world.decisis(*_intake(world, "substantive", "The month has no time zone"), "--round", "1")


def doc(world, repo):
    _with_a_ledger(world, repo)
    world.model.scripts["document"] |= {"verdicts": [documents.verdict(verdict="NOT-FIXED")]}
    return ["doc", documents.SPEC_PATH, *_API, *_JSON]


def ledger_intake(world, repo):
    _with_a_ledger(world, repo)
    return [*_intake(world, "cosmetic", "Invoices are spelled in two ways"), "--round", "2"]


def ledger_reject(world, repo):
    _with_a_ledger(world, repo)
    return ["ledger", "reject", "F-001", "--reason", "It is UTC", "--ledger", documents.LEDGER]


def record(world, repo):
    repo.commit({MONEY_PATH: MONEY})
    world.decisis("record", "Retry failed webhooks with backoff.")
    return ["record", "Keep money in integer cents.", "--source", "pr:42", "--adr", "--supersedes", MONEY_PATH]


def learn(world, repo):
    repo.commit({"db.py": "pool_size = cpu_count() * 4\n"}, f"Cap the pool\n\n{OUTAGE}")
    repo.commit({"pay.py": f"x = 1\n# {RULE}\ny = 2\n"})
    return ["learn"]


def _pull(world, repo, name):
    world.github = GitHub(world.root / name)
    world.github.validates = False
    world.github.log_in()
    return Proposal.open(repo, world.github)


def review_pull(world, repo):
    """After a push, with the clone of the first review in the cache."""
    pull = _pull(world, repo, "reviewed")
    world.decisis("review", "--pr", "1")
    pull.push({"fee.py": "fee = float(rate)\n"})
    return ["review", "--pr", "1", *_JSON]


def send(world, repo):
    _pull(world, repo, "sent")
    world.decisis("review", "--pr", "1")
    return ["send", "--yes"]


SCENES = (
    *(review_api, review_command, review_checks, review_to_files, host_review, host_answer, host_resume),
    *(doc, ledger_intake, ledger_reject, record, learn, review_pull, send),
)
