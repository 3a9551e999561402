"""A real Gitea on loopback, started once for all workers of a test run."""

import fcntl
import json
import os
import pwd
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx2

from support import outer
from support.github_state import ACCOUNTS

ADMIN = "root-admin"
PASSWORD = "only-for-tests-1"
_SWITCHED_OFF = ("mailer", "federation", "mirror", "packages", "oauth2")
_SETTINGS = """
RUN_MODE = prod
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
; Small, so that ordinary tests cross pages.
MAX_RESPONSE_ITEMS = 5
[git.config]
core.hooksPath = {folder}/hooks
[queue]
TYPE = channel
; A worker hangs for good if its repository is deleted under it, and two cores would give a queue only one.
MAX_WORKERS = 50
[queue.push_update]
TYPE = immediate
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Warn
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[openid]
ENABLE_OPENID_SIGNIN = false
[repository]
DISABLE_MIGRATIONS = true
""" + "".join(f"[{name}]\nENABLED = false\n" for name in _SWITCHED_OFF)


@contextmanager
def locked(path, mode=fcntl.LOCK_EX):
    with path.open("a") as file:
        fcntl.flock(file, mode)
        yield


@contextmanager
def shared_gitea(folder):
    """Its address and tokens. The worker that starts it stops it, once no other is using it."""
    state, users = folder / "gitea.json", folder / "gitea-users.lock"
    with ExitStack() as owned:
        with locked(users, fcntl.LOCK_SH):
            with locked(folder / "gitea-start.lock"):
                if is_mine := not state.exists():
                    state.write_text(json.dumps(owned.enter_context(_running())))
            yield json.loads(state.read_text())
        if is_mine:
            with locked(users):
                state.unlink()


@contextmanager
def _running():
    # Not under pytest's folder, which only its owner can enter.
    with tempfile.TemporaryDirectory(prefix="gitea-", ignore_cleanup_errors=True) as name:
        folder, port = Path(name), _free_port()
        web, settings = f"http://127.0.0.1:{port}", folder / "app.ini"
        settings.write_text(_SETTINGS.format(folder=folder, port=port))
        environment = {"PATH": outer.ENVIRONMENT["PATH"], "HOME": name, "GITEA_WORK_DIR": name}
        options = {"cwd": folder, "env": environment} | _not_as_root(folder, settings, environment)
        command = [_reachable(outer.program("gitea"), folder), "--config", str(settings)]
        _write_hook(folder / "hooks/post-receive", command)
        # The shell ends Gitea when its input closes, so a killed test run leaves none behind.
        guarded = ["sh", "-c", '"$@" web >log 2>&1 & read _; kill -9 $!; wait', "sh", *command]
        with (
            subprocess.Popen(guarded, stdin=subprocess.PIPE, **options),
            httpx2.Client(base_url=web, timeout=60) as http,
        ):
            _wait_until_up(http, folder / "log")
            account = ["--username", ADMIN, "--password", PASSWORD, "--email", "admin@example.com", "--admin"]
            create = [*command, "admin", "user", "create", *account, "--must-change-password=false"]
            done = subprocess.run(create, capture_output=True, **options)
            assert done.returncode == 0, done.stdout + done.stderr
            yield {"web": web, **_populate(http)}


def _write_hook(hook, command):
    """Each of the three hooks starts all of Gitea. The other two only refuse pushes, and Decisis makes none."""
    hook.parent.mkdir()
    hook.write_text(f"#!/bin/sh\nexec {shlex.join(command)} hook post-receive\n")
    for path in (hook.parent, hook):
        path.chmod(0o755)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _not_as_root(folder, settings, environment):
    """Gitea refuses to run as root."""
    user = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
    environment["USER"] = user.pw_name
    if os.getuid():
        return {}
    for path in (folder, settings):
        os.chown(path, user.pw_uid, user.pw_gid)
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}


def _reachable(program, folder):
    """The checkout may lie in a folder that the other user cannot enter."""
    is_open = all(parent.stat().st_mode & 1 for parent in Path(program).resolve().parents)
    return program if is_open or os.getuid() else str(shutil.copy(program, folder))


def _wait_until_up(http, log):
    deadline = time.monotonic() + 180
    while time.monotonic() < deadline:
        with suppress(httpx2.TransportError):
            if http.get("/api/healthz").status_code == 200:
                return
        if log.exists() and "[F]" in log.read_text():
            break
        time.sleep(0.2)
    raise AssertionError(f"Gitea did not start:\n{log.read_text()}")


def _populate(http):
    """`maintainer` owns the organisation `acme`, and `reviewer` writes to it through the team `reviewers`."""

    def call(who, method, path, **body):
        reply = http.request(method, f"/api/v1{path}", json=body, auth=(who, PASSWORD))
        assert reply.is_success, reply.text
        return reply.content and reply.json()

    def token(who, *scopes):
        return call(who, "POST", f"/users/{who}/tokens", name=scopes[0], scopes=scopes)["sha1"]

    for who in ACCOUNTS:
        account = {"username": who, "email": f"{who}@example.com", "password": PASSWORD}
        call(ADMIN, "POST", "/admin/users", **account, must_change_password=False)
    call("maintainer", "POST", "/orgs", username="acme")
    units = dict.fromkeys(["repo.code", "repo.issues", "repo.pulls"], "write")
    settings = {"name": "reviewers", "permission": "write", "units_map": units, "includes_all_repositories": True}
    team = call("maintainer", "POST", "/orgs/acme/teams", **settings)
    call("maintainer", "PUT", f"/teams/{team['id']}/members/reviewer")
    others = ["read:user", "read:organization"]
    return {
        "all": {who: token(who, "all") for who in (*ACCOUNTS, ADMIN)},
        "write": {who: token(who, "write:repository", "write:issue", *others) for who in ACCOUNTS},
        "narrow": token("reviewer", "read:issue"),
        "read": {who: token(who, "read:repository", "read:issue", *others) for who in ACCOUNTS},
    }
