import gc
import os
import tempfile
from contextlib import closing
from unittest import mock

import pytest

from decisis._core.depth import Depth
from decisis._forges import waiting
from decisis._run import client

from support import outer
from support.defects import BUGGY, PAGES
from support.documents import BRIEF, SPEC, SPEC_PATH, WORK
from support.gitea import Gitea
from support.gitea_server import locked, shared_gitea
from support.github import GitHub
from support.gitlab import GitLab
from support.golden import Transcript
from support.planted import script_replies
from support.repo import Repo
from support.samples import BREACH, MONEY, MONEY_PATH
from support.server import StandIn
from support.sweep import Sweep

MEMORY = "/dev/shm"
SECRET_RULES = outer.ROOT / ".pytest_cache/secret-rules"
"""Compiling them takes several seconds, so they are kept from run to run."""


def pytest_addoption(parser):
    parser.addoption("--rewrite-golden", action="store_true", help="Write the golden files, and do not compare them.")


def pytest_configure():
    """On a slow disk, a third of a run goes to small files. `.ci/run` stays on the disk, as users do."""
    if not outer.ENVIRONMENT.get("DECISIS_TEST_ALL") and "TMPDIR" not in os.environ and os.access(MEMORY, os.W_OK):
        room = os.statvfs(MEMORY)
        if room.f_bavail * room.f_frsize > 2**31 and not room.f_flag & os.ST_NOEXEC:
            tempfile.tempdir = MEMORY


def pytest_collection_finish():
    gc.freeze()  # Else each full collection goes through all the tests again.
    gc.set_threshold(100_000)  # As the command line does.


@pytest.fixture(autouse=True)
def home(tmp_path):
    """Every test gets an emptied environment and a fresh home, so no real key or config can reach it."""
    home = tmp_path / "home"
    home.mkdir()
    people = {
        f"GIT_{who}_{what}": value
        for who in ("AUTHOR", "COMMITTER")
        for what, value in [("NAME", "Test"), ("EMAIL", "test@example.com")]
    }
    environment = people | {
        "PATH": outer.ENVIRONMENT["PATH"],
        "HOME": str(home),
        "XDG_CACHE_HOME": str(home / "cache"),
        "XDG_STATE_HOME": str(home / "state"),
        "XDG_CONFIG_HOME": str(home / "config"),
        "GIT_CONFIG_NOSYSTEM": "1",
        "DECISIS_DEBUG": "1",
        "SSL_CERT_DIR": str(home),  # Tests speak no TLS, and each client would load the system's certificates.
        "KF_RULE_CACHE_DIR": str(SECRET_RULES),
    }
    with mock.patch.dict(os.environ, environment, clear=True):
        yield home


@pytest.fixture
def repo(tmp_path):
    return Repo.create(tmp_path / "repo")


@pytest.fixture
def breaking(repo):
    """A prose-only ADR, and an uncommitted change that breaks it."""
    return repo.commit({MONEY_PATH: MONEY}).write({"pay.py": BREACH})


@pytest.fixture
def server(monkeypatch):
    """A stand-in API, which the environment names as the model."""
    server = StandIn()
    monkeypatch.setattr(client, "_PAUSES", (0, 0))
    os.environ.update(
        DECISIS_MODEL="openai:stand-in",
        OPENAI_BASE_URL=f"{server.url}/v1",
        OPENAI_API_KEY="dummy-key-1234",
        OLLAMA_BASE_URL=f"{server.url}/v1",
        ANTHROPIC_BASE_URL=server.url,
        ANTHROPIC_API_KEY="dummy-key-1234",
    )
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def light_server(server):
    """The same through Ollama's API, which spares a new process the seconds that loading an SDK takes."""
    os.environ["DECISIS_MODEL"] = "ollama:stand-in"
    return server


@pytest.fixture
def no_room(monkeypatch):
    """No passage fits a request, as if better ones had filled it. At `deep`, rules are then extracted."""
    monkeypatch.setattr(Depth, "room_for_passages", 0)


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that a forge's client would have slept."""
    pauses = []
    monkeypatch.setattr(waiting, "pause", pauses.append)
    return pauses


@pytest.fixture
def github(tmp_path, pauses):
    """A stand-in for GitHub, which the environment names, with the token of `reviewer`."""
    github = GitHub(tmp_path / "github")
    github.log_in()
    yield github
    github.close()
    assert not github.violations


@pytest.fixture
def gitlab(tmp_path, pauses, request):
    """The same for GitLab. A parameter gives the path that the site lives under."""
    gitlab = GitLab(tmp_path / "gitlab", pauses, getattr(request, "param", ""))
    gitlab.log_in()
    yield gitlab
    gitlab.close()
    assert not gitlab.violations


@pytest.fixture(scope="session")
def gitea_server(tmp_path_factory, worker_id):
    outer.program("gitea")
    folder = tmp_path_factory.getbasetemp()
    folder = folder if worker_id == "master" else folder.parent
    with shared_gitea(folder) as server:
        yield server | {"turn": folder / "gitea-turn.lock"}


@pytest.fixture
def gitea(gitea_server, pauses):
    """A real Gitea, which the environment names, with the token of `reviewer`. Tests take turns on it."""
    with locked(gitea_server["turn"]), closing(Gitea(gitea_server)) as gitea:
        gitea.log_in()
        yield gitea


@pytest.fixture(params=["github", "gitea", "gitlab"])
def forge(request):
    """Each in turn."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def package_index():
    """The variables that let pip reach its index."""
    outer.download("packages")
    wanted = ("PIP_", "SSL_", "REQUESTS_CA", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "HOME")
    return {name: value for name, value in outer.ENVIRONMENT.items() if name.upper().startswith(wanted)}


@pytest.fixture
def buggy(repo):
    """An uncommitted change with a bug, in a repository with no knowledge."""
    return repo.commit({"pages.py": PAGES}).write({"pages.py": BUGGY})


@pytest.fixture
def shared_data():
    return outer.shared_folder() or pytest.skip("needs ../shared/data")


@pytest.fixture
def sage(repo):
    """A Sage work folder, which git ignores, with a brief and a flawed spec."""
    return repo.commit({".gitignore": ".sage/\n"}).write({f"{WORK}/brief.md": BRIEF, SPEC_PATH: SPEC})


@pytest.fixture
def sweep(server, home, monkeypatch):
    """Secrets to plant, with a model that replies with more. Temporary files go where they will be searched."""
    sweep = Sweep(server)
    (home / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(home / "tmp"))
    os.environ.update(TMPDIR=str(home / "tmp"), DECISIS_DEBUG="")
    script_replies(server, sweep)
    return sweep


@pytest.fixture
def golden(request):
    """A transcript, which has to equal the file of the test's name beside the test."""
    file = request.path.with_name(f"{request.node.name.removeprefix('test_')}.txt")
    with Transcript.open(file, request.config.getoption("--rewrite-golden")) as transcript:
        yield transcript
