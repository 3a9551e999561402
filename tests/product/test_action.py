"""The Action's own steps and the recipes' scripts, each job as on a fresh machine."""

import itertools
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from support import outer
from support.actions import Caches, Job, expand, load
from support.gitea_server import locked
from support.github import ACTION
from support.outer import ROOT
from support.planted import change, plant_base, script_replies
from support.pulls import Proposal
from support.repo import Repo, everything_under
from support.samples import BREACH, CROWDED, MONEY, MONEY_PATH, WITH_CHECK, ZEBRA, adr, claim, confirm, rule
from support.server import Raw

EXAMPLES = ROOT / "examples/workflows"
KEY = "dummy-key-1234"
MODEL = {"model": "openai:stand-in", "api-key": KEY}


def traps(sprung):
    """Files that Python, pip or a shell would run if they were let. Each would leave `sprung` behind."""
    python = f"open({str(sprung)!r}, 'a').write(__file__)\n"
    modules = ("setup", "sitecustomize", "usercustomize", "venv", "ensurepip", "json", "job", "plan", "review")
    packages = (f"{name}/{file}.py" for name in ("decisis", "pip", "action") for file in ("__init__", "__main__"))
    files = dict.fromkeys([*(f"{name}.py" for name in modules), *packages], python)
    programs = ("python3", "git", "decisis", "mkdir", "dirname")
    files |= {f"bin/{name}": f"#!/bin/sh\necho $0 >> '{sprung}'\n" for name in programs}
    return files | {"pip.conf": "[install]\neditable = .\nno-index = true\n", "requirements.txt": "-e .\n"}


def check_out(job, files):
    """As a careless job would. Returns its variables."""
    Repo(job.workspace).write(files)
    for program in job.workspace.glob("bin/*"):
        program.chmod(0o755)
    return {
        "PATH": f"bin:{job.workspace}/bin:{os.environ['PATH']}",
        "PYTHONPATH": f".:{job.workspace}",
        "PIP_REQUIREMENT": str(job.workspace / "requirements.txt"),
        "PIP_CONFIG_FILE": str(job.workspace / "pip.conf"),
    }


@pytest.fixture
def venv(package_index, tmp_path_factory, worker_id):
    """The real install step, once for all tests, and in a hostile checkout."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "action-install"
    with locked(folder.with_suffix(".lock")):
        if not folder.exists():
            job = Job(folder, Caches(folder), None)
            variables = check_out(job, traps(folder / "sprung")) | package_index
            event = {"pull_request": {"number": 1}}
            job.run(event, {}, "", variables | {"GITHUB_EVENT_NAME": "pull_request"}, until="install")
            assert job.is_green, job.log
            (folder / "ready").touch()
    assert ((folder / "ready").exists(), (folder / "sprung").exists()) == (True, False)
    return folder / "temp/decisis/venv"


class Hub:
    """A repository on a forge, with the Action in its workflow."""

    def __init__(self, forge, repo, server, venv, folder):
        self.forge, self.repo, self.venv, self.folder = forge, repo, venv, folder
        self.server, self.caches, self._numbers = server, Caches(folder / "caches"), itertools.count()
        # The secret rules are compiled once for all tests, and so are in no job's cache.
        self.variables = {"OPENAI_BASE_URL": f"{server.url}/v1", "KF_RULE_CACHE_DIR": os.environ["KF_RULE_CACHE_DIR"]}
        server.on(compare=lambda request: {"findings": [claim(request)]})

    def create(self, files=None, private=True):
        self.forge.create_repo(self.repo.commit(files or {MONEY_PATH: MONEY}), private=private)
        return self

    def open(self, files=None, branch="pay", **about):
        self.repo.git("checkout", "-qb", branch, "main")
        self.number = self.forge.open_pull(self.repo.commit(files or {"pay.py": BREACH}), branch, **about)
        self.pull = {"number": self.number, "state": "open", "title": about.get("title"), "head": {"ref": branch}}
        return self

    def job(self):
        return Job(self.folder / f"job-{next(self._numbers)}", self.caches, self.venv)

    def on_pull(self, inputs=MODEL, author="author", name="pull_request", commenter=None, **options):
        ref = "refs/heads/main" if name == "pull_request_target" else f"refs/pull/{self.number}/merge"
        event = {"pull_request": self.pull | {"user": {"login": author}}}
        event |= {"comment": {"user": {"login": commenter}}} if commenter else {}
        return self._run(name, ref, event, inputs, **options)

    def on_push(self, inputs=MODEL, branch="main"):
        return self._run("push", f"refs/heads/{branch}", {}, inputs)

    def _run(self, name, ref, event, inputs, read_only=False, checkout=None):
        job, forge = self.job(), self.forge
        variables = self.variables | (check_out(job, checkout) if checkout else {})
        variables |= {"GITHUB_EVENT_NAME": name, "GITHUB_REF": ref, "GITHUB_REPOSITORY": forge.repo.full_name}
        variables |= {"GITHUB_SERVER_URL": forge.web, "GITHUB_API_URL": forge.site.api}
        token = forge.token(ACTION, read_only) if forge.kind == "github" else ""
        return job.run(event | {"repository": {"default_branch": "main"}}, inputs, token, variables)


@pytest.fixture
def hub(venv, github, repo, server, tmp_path):
    return Hub(github, repo, server, venv, tmp_path)


def ended(job, status, green):
    assert (job.outputs["status"], job.is_green) == (status, green), job.log
    assert green or "error" in dict(job.annotations)
    return job


def test_a_review_is_posted_once_and_paid_for_once(hub, github, server):
    first = ended(hub.create().open().on_pull(), "complete", green=True)
    assert [(each["path"], each["line"], each["author"]) for each in github.inline(1)] == [("pay.py", 2, ACTION)]
    assert "`must_fix` `pay.py:2`" in first.summary
    assert not first.uploads
    assert {each.headers["authorization"] for each in server.seen} == {f"Bearer {KEY}"}

    token = github.token(ACTION)
    assert [name for name, given in first.given.items() if token in given.values()] == ["Review", "Post the review"]
    assert [name for name, given in first.given.items() if KEY in given.values()] == ["Review"]
    assert {path.name for path in hub.caches.folder.glob("0/*/*/*/*")} == {"answers"}
    kept = b"".join([*everything_under(hub.caches.folder).values(), (first.log + first.summary).encode()])
    assert (token.encode() in kept, KEY.encode() in kept) == (False, False)

    before = len(server.seen), len(github.writes)
    assert "nothing new to post" in ended(hub.on_pull(), "complete", green=True).summary
    assert (len(server.seen), len(github.writes)) == before

    github.reply(1, github.inline(1)[0], "outsider", "decisis: dismiss it is fine")
    ended(hub.on_pull(MODEL | {"fail-on": "must_fix"}, name="pull_request_review_comment"), "complete", green=False)
    assert "has no write access" in github.conversation(1)[0]["body"] and len(server.seen) == before[0]

    github.reply(1, github.inline(1)[0], "maintainer", "decisis: dismiss it is only shown")
    ended(hub.on_pull(MODEL | {"fail-on": "must_fix"}, name="pull_request_review_comment"), "complete", green=True)
    assert "it is only shown" in github.conversation(1)[0]["body"]


def test_a_strangers_comment_spends_no_tokens_and_a_maintainers_is_answered(hub, github, server):
    ended(hub.create().open().on_pull(), "complete", green=True)
    before, on_a_comment = len(server.seen), {"name": "pull_request_review_comment"}
    server.on(reply={"points": []})
    github.reply(1, github.inline(1)[0], "outsider", "Any comment changes what the model is asked.")
    ended(hub.on_pull(commenter="outsider", **on_a_comment), "incomplete", green=False)
    assert len(server.seen) == before
    github.reply(1, github.inline(1)[0], "maintainer", "decisis: why?")
    assert (
        "posted 1 answer" in ended(hub.on_pull(commenter="maintainer", **on_a_comment), "complete", green=True).summary
    )


@pytest.mark.parametrize(
    ("model", "variables"),
    [
        ("anthropic:stand-in", {"ANTHROPIC_BASE_URL": "{}"}),
        ("heroku:stand-in", {"HEROKU_INFERENCE_URL": "{}"}),
        ("azure:stand-in", {"AZURE_OPENAI_ENDPOINT": "{}/openai/v1"}),
        ("vllm:stand-in", {"VLLM_BASE_URL": "{}/v1"}),
    ],
)
def test_the_key_reaches_any_provider(hub, server, model, variables):
    hub.variables |= {name: value.format(server.url) for name, value in variables.items()}
    ended(hub.create().open().on_pull(MODEL | {"model": model}), "complete", green=True)
    assert server.seen and all(KEY in str(each.headers) for each in server.seen)


def test_a_provider_that_cannot_be_used_fails_with_the_cause(hub, server):
    hub.create(WITH_CHECK).open()
    assert "OPENROUTER_API_KEY" in ended(hub.on_pull({"model": "openrouter:a/b"}), "no_key", green=False).summary
    assert "AZURE_OPENAI_ENDPOINT" in ended(hub.on_pull(MODEL | {"model": "azure:a"}), "failed", green=False).log
    assert "opnai" in ended(hub.on_pull(MODEL | {"model": "opnai:a"}), "failed", green=False).summary
    assert not server.seen


def test_a_providers_sdk_is_installed(hub, server, package_index):
    installing = Job(hub.folder / "install", hub.caches, None)
    variables = package_index | {"GITHUB_EVENT_NAME": "pull_request", "GITHUB_REF": "refs/pull/1/merge"}
    installing.run({"pull_request": {"number": 1}}, {"model": "groq:stand-in"}, "", variables, until="install")
    assert installing.is_green, installing.log
    hub.venv, hub.variables["GROQ_BASE_URL"] = installing.temp / "decisis/venv", server.url
    ended(hub.create().open().on_pull(MODEL | {"model": "groq:stand-in"}), "complete", green=True)
    assert {each.headers["authorization"] for each in server.seen} == {f"Bearer {KEY}"}


def too_many_rules(server):
    """Documents with a rule that reaches the judge only from a warmed cache."""
    zebras = re.compile(r"A zebra .*?\.")
    server.on(investigate=lambda request: {"rules": [rule(quote) for quote in zebras.findall(request.input)]})
    return CROWDED | {MONEY_PATH: MONEY}


def test_a_push_warms_the_cache_for_new_pull_requests_and_for_open_ones(hub, repo, github, server):
    pushed = ended(hub.create(too_many_rules(server)).on_push(), "warmed", green=True)
    assert [name for name, given in pushed.given.items() if github.token(ACTION) in given.values()] == [
        "Fetch the default branch",
        "Warm the cache",
    ]
    ended(hub.open().on_pull(), "complete", green=True)
    assert (len(server.asked("investigate")), ZEBRA in server.asked("compare")[-1].input) == (3, True)

    repo.git("checkout", "-q", "main")
    water = adr("Watering animals", "A zebra drinks at dusk." + " It wades, and so does its foal." * 12)
    github.push(repo.commit({"docs/adr/0010-zoo.md": water}), "main")
    ended(hub.on_push(), "warmed", green=True)
    ended(hub.on_pull(), "complete", green=True)
    assert (len(server.asked("investigate")), "drinks at dusk" in server.asked("compare")[-1].input) == (4, True)


def test_a_private_repository_that_the_config_extends_is_warmed_and_reviewed_by(hub, github, tmp_path):
    standards = Repo.create(tmp_path / "standards").commit(WITH_CHECK)
    url, rev = github.create_repo(standards, "standards", private=True).clone_url, standards.git("rev-parse", "HEAD")
    ended(
        hub.create({".decisis/config.yaml": f"extends: [{{repo: '{url}', rev: {rev}}}]"}).on_push(),
        "warmed",
        green=True,
    )
    job = ended(hub.open().on_pull({}), "checks_only", green=True)
    assert "money/no-float" in job.summary and "Money is Decimal" not in job.summary
    assert f"acme/standards@{rev[:12]}/{MONEY_PATH}" in github.inline(hub.number)[0]["body"]


def test_a_push_that_warms_nothing_says_so(hub):
    ended(hub.create().on_push({}), "skipped", green=True)
    ended(hub.on_push(MODEL | {"api-key": ""}), "no_key", green=False)
    assert "budget" in ended(hub.on_push(MODEL | {"max-tokens": "10"}), "incomplete", green=False).summary
    ended(hub.on_push(branch="pay"), "failed", green=False)


def test_a_fork_without_the_key_is_checked_and_is_not_green(hub, github, server):
    hub.create(WITH_CHECK, private=False).open(author="outsider", fork=True)
    job = ended(hub.on_pull(MODEL | {"api-key": "", "upload-sarif": "true"}, read_only=True), "no_key", green=False)
    assert "No model reviewed this pull request" in dict(job.annotations)["error"]
    assert job.summary.startswith("## Decisis\n\n**No model reviewed this pull request")
    assert "may not post" in job.summary
    assert "Money is Decimal" in job.summary
    assert (server.seen, github.reviews(1), job.uploads, hub.caches.entries) == ([], [], [], [])


def test_a_forks_review_stays_out_of_the_default_branchs_cache_and_outlasts_a_run_without_the_key(hub, github):
    hub.create(private=False).open(author="outsider", fork=True)
    ended(hub.on_pull(MODEL | {"request-changes": "true"}, name="pull_request_target"), "complete", green=True)
    assert (len(github.inline(1)), hub.caches.entries) == (1, [])
    ended(hub.on_pull(MODEL | {"api-key": "", "request-changes": "true"}), "no_key", green=False)
    assert [each["state"] for each in github.reviews(1)] == ["blocking"]


@pytest.mark.parametrize(
    ("author", "inputs"), [("dependabot[bot]", {}), ("Renovate[bot]", {"skip-authors": "someone,\n*[BOT]"})]
)
def test_a_skipped_author_is_said_to_be_skipped(hub, github, author, inputs):
    job = ended(hub.create().open().on_pull(MODEL | inputs, author), "skipped", green=True)
    assert f"`{author}` is in `skip-authors`. Nothing was reviewed." in job.summary
    assert (list(job.given), github.requests) == (["Decide what to do"], [])


def test_with_no_model_the_checks_run_on_what_is_not_skipped(hub, github):
    hub.create(WITH_CHECK).open(dict.fromkeys(["pay.py", "old/a.py", "old/kept.py", "b_pb2.py", "c.gen.py"], BREACH))
    inputs = {"skip-paths": "old/**, *{_pb2,.gen}.py\n!old/kept.py\n", "fail-on": "must_fix", "skip-authors": "*[bot]"}
    job = ended(hub.on_pull(inputs, author="robot"), "checks_only", green=False)
    assert "Checks only." in job.summary
    assert "Left out by `skip-paths`: `old/**`" in job.summary
    [comment] = github.inline(1)
    assert [comment["path"], *re.findall(r"- `(.+):2`", comment["body"])] == ["old/kept.py", "pay.py"]
    assert "`old/kept.py:2`, `pay.py:2`" in job.summary


def test_an_incomplete_review_is_not_posted_and_its_answers_are_kept(hub, github, server):
    server.on(hunt=Raw("no", status=400))
    job = ended(hub.create().open().on_pull(MODEL | {"upload-sarif": "true"}), "incomplete", green=False)
    assert ("INCOMPLETE" in job.summary, github.writes, job.uploads) == (True, [], [])
    server.on(hunt={"findings": []})
    ended(hub.on_pull(), "complete", green=True)
    assert (len(server.asked("compare")), len(github.inline(1))) == (1, 1)


def test_there_is_always_a_budget_and_a_failure_to_post_is_a_failure(hub, github, server):
    job = ended(hub.create(WITH_CHECK).open().on_pull(MODEL | {"max-tokens": ""}), "failed", green=False)
    assert ("--max-tokens" in job.summary, server.seen) == (True, [])
    github.fail_next("POST", "/reviews", 401)
    assert "Posting failed" in ended(hub.on_pull({}), "checks_only", green=False).summary


def test_nothing_of_a_hostile_pull_request_is_run(hub, github, tmp_path):
    sprung = tmp_path / "sprung"
    shell = f"$(touch${{IFS}}{sprung})`touch${{IFS}}{sprung}`'\";"
    name = "a\n::error::x @all [y](z).py"
    files = traps(sprung) | {name: BREACH}
    hub.create(WITH_CHECK).open(files, branch=shell, title=f"{shell}\n::error::x\nstatus=skipped")
    job = ended(hub.on_pull(checkout=files), "complete", green=True)
    assert (sprung.exists(), job.annotations) == (False, [])
    assert name in [each["path"] for each in github.inline(1)]
    assert "`a\\n" in job.summary


def test_sarif_is_uploaded_for_the_head_and_nothing_private_is_shown(hub, repo, server):
    exploit = claim(category="security", title="`amount` is trusted", problem="SECRET-HOW", trigger="SECRET-HOW")
    nit = claim(severity="nit", title="A short name", start_line=1, end_line=1, quote="def total(amount):")
    server.on(compare={"findings": []}, hunt={"findings": [exploit | {"impact": "Theft."}, nit]})
    job = ended(hub.create().open().on_pull(MODEL | {"upload-sarif": "true"}), "complete", green=True)
    (upload,) = job.uploads
    assert (upload["ref"], upload["sha"]) == ("refs/pull/1/head", repo.git("rev-parse", "HEAD"))
    assert upload["sarif_file"] == job.outputs["sarif"]
    sarif = Path(job.outputs["sarif"]).read_text()
    assert [result["ruleId"] for result in json.loads(sarif)["runs"][0]["results"]] == ["security"]
    assert "SECRET-HOW" not in sarif + job.log + job.summary


def test_the_gitea_recipe(venv, gitea, repo, server, tmp_path):
    (step,) = load(EXAMPLES / "gitea/decisis.yml")["jobs"]["review"]["steps"]
    secrets = {"secrets.DECISIS_TOKEN": gitea.token(), "github.token": ""}
    inputs = {name: expand(value, secrets) for name, value in step["with"].items()} | MODEL
    hub = Hub(gitea, repo, server, venv, tmp_path).create(too_many_rules(server))
    ended(hub.on_push(inputs), "warmed", green=True)
    ended(hub.open().on_pull(inputs), "complete", green=True)
    assert [each["path"] for each in gitea.inline(hub.number)] == ["pay.py"]
    assert ZEBRA in server.asked("compare")[0].input


def test_the_gitlab_recipe(venv, repo, server, tmp_path):
    """Its `before_script`, which installs from a public address, is not run."""
    recipe, project = load(EXAMPLES / "gitlab/decisis.gitlab-ci.yml"), tmp_path / "project"
    repo.commit({"a.py": "a = 1\n"}).git("switch", "-qc", "older-than-the-rule")
    head = repo.commit({"pay.py": BREACH}).git("rev-parse", "HEAD")
    repo.git("switch", "-q", "main")
    base = repo.commit(too_many_rules(server)).git("rev-parse", "HEAD")
    repo.git("clone", "-q", "--no-checkout", ".", str(project))
    server.on(compare=lambda request: {"findings": [claim(request)]})

    def run(name, **variables):
        variables |= {"DECISIS_VENV": str(venv), "CI_PROJECT_DIR": str(project)}
        environment = recipe[".decisis"]["variables"] | dict(os.environ) | variables
        done = subprocess.run(["bash", "-ec", "\n".join(recipe[name]["script"])], cwd=project, env=environment)
        report = project / recipe[".decisis"]["artifacts"]["reports"]["codequality"]
        return done.returncode, [
            (each["location"]["path"], each["severity"]) for each in json.loads(report.read_text())
        ]

    request = {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main", "CI_COMMIT_SHA": head}
    assert run("decisis-warm", CI_COMMIT_SHA=base) == (0, [])
    assert list((project / recipe[".decisis"]["cache"]["paths"][0]).iterdir())
    assert run("decisis", **request, OPENAI_API_KEY="", OPENAI_BASE_URL="") == (2, [])
    assert run("decisis", **request) == (0, [("pay.py", "critical")])
    assert ZEBRA in server.asked("compare")[-1].input


def test_the_gitlab_template(venv, gitlab, repo, server, tmp_path):
    """With the job's own variables. Its `before_script` is not run either."""
    job, project = load(EXAMPLES / "gitlab/review.gitlab-ci.yml")["decisis-review"], tmp_path / "project"
    pull = Proposal.open(repo, gitlab, {"pay.py": BREACH}, base={MONEY_PATH: MONEY}, private=True)
    repo.git("clone", "-q", "--no-checkout", "--depth=1", f"file://{repo.root}", str(project))
    variables = gitlab.job_variables(pull.number) | {"DECISIS_VENV": str(venv), "CI_PROJECT_DIR": str(project)}
    origin = gitlab.repo.clone_url.replace("://", f"://gitlab-ci-token:{variables['CI_JOB_TOKEN']}@")
    Repo(project).git("remote", "set-url", "origin", origin)
    server.on(compare=lambda request: {"findings": [claim(request)]}, verify=confirm)
    del os.environ["GITLAB_URL"]

    def run(**more):
        environment = job["variables"] | dict(os.environ) | variables | more
        return subprocess.run(["bash", "-ec", "\n".join(job["script"])], cwd=project, env=environment).returncode

    assert run(GITLAB_TOKEN="") == run(GITLAB_TOKEN=variables["CI_JOB_TOKEN"]) == 2 and not server.asked("compare")
    assert run(DECISIS_SEND_OPTIONS="--request-changes") == run() == 0
    assert pull.places == [("pay.py", 2)] and [each["state"] for each in pull.reviews] == ["blocking"]
    assert list((project / job["cache"]["paths"][0]).iterdir()) and "$CI_MERGE_REQUEST_IID" in job["resource_group"]


def test_the_examples_pass_actionlint(tmp_path):
    """Also with the Action as a local one, which makes actionlint check `action.yml` and the inputs given to it."""
    examples = sorted(EXAMPLES.glob("git[eh]*/*.yml"))
    local = {
        f".github/workflows/{number}.yml": path.read_text().replace("OWNER/decisis@VERSION", "./")
        for number, path in enumerate(examples)
    }
    project = Repo.create(tmp_path / "project").write(local | {"action.yml": (ROOT / "action.yml").read_bytes()})
    for folder, files in ((ROOT, examples), (project.root, local)):
        done = subprocess.run([outer.program("actionlint"), *files], cwd=folder, capture_output=True, text=True)
        assert (done.returncode, done.stdout + done.stderr, len(files)) == (0, "", 5)


def test_no_expression_is_pasted_into_a_script():
    assert not [step for step in load(ROOT / "action.yml")["runs"]["steps"] if "${{" in step.get("run", "")]


def test_the_actions_that_it_uses_are_pinned_to_commits():
    used = [step["uses"] for step in load(ROOT / "action.yml")["runs"]["steps"] if "uses" in step]
    assert used and not [each for each in used if not re.search("@[0-9a-f]{40}$", each)]


def test_no_example_goes_by_what_the_event_says_of_an_authors_role():
    jobs = [job for path in EXAMPLES.glob("github/*.yml") for job in load(path)["jobs"].values()]
    assert jobs and not [job for job in jobs if "author_association" in job.get("if", "")]


def test_the_manual_has_the_example_and_every_input():
    manual, action = (ROOT / "docs/ci.md").read_text(), load(ROOT / "action.yml")
    assert (EXAMPLES / "github/decisis.yml").read_text() in manual
    assert not [name for name in (*action["inputs"], *action["outputs"]) if f"`{name}`" not in manual]


def test_no_secret_reaches_the_log_the_summary_or_the_cache(hub, github, sweep):
    script_replies(hub.server, sweep)
    github.create_repo(plant_base(hub.repo, sweep), private=True)
    files = change(sweep)
    job = hub.open(files, title=sweep.line("pull title"), body=sweep.lines("pull body")).on_pull()
    sweep.add("the summary", ended(job, "complete", green=True).summary)
    sweep.add("the log", [job.log, job.outputs])
    # Among so many findings, the summary may be full before it comes to these.
    named = hub.open({path: text for path, text in files.items() if path.startswith("named/")}, "names").on_pull()
    sweep.add("the summary", [ended(named, "complete", green=True).summary, named.log])
    sweep.add("the forge", [each.body for each in github.writes])
    sweep.add_files(hub.caches.folder)
    sweep.check("pull title, pull body, file name, added lines, reply of compare")
    assert sweep.marker("file name") in named.summary
