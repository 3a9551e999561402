"""Failed CI jobs as evidence: which jobs count on each forge, and what becomes of their words."""

import json
import os
from contextlib import closing

import pytest

from support.defects import BUGGY, PAGES, defect, finds
from support.pulls import Proposal
from support.repo import everything_under
from support.samples import confirm, noise, verdict

WORKFLOW = "name: CI\non: [pull_request]\njobs: {tests: {runs-on: ubuntu-latest, steps: [{run: pytest}]}}\n"
BACKED, ALONE = ("should_fix", "corroborated"), ("note", "suspicion")
PINNED = [("failure", "pages.py", 2, "Floor division may drop a remainder")]


def crash(line=2, message="ZeroDivisionError: integer division or modulo by zero"):
    return f"____ test_empty ____\ntest_pages.py:4: in test_empty\npages.py:{line}: in last_page\nE   {message}\n"


def propose(repo, forge, server, base=None, **options):
    """The verifier settles nothing, so the finding's level shows what else backs it."""
    server.on(
        hunt=finds(defect(severity="should_fix")),
        verify=lambda request: confirm(request, real="unknown", triggerable="unknown"),
    )
    return Proposal.open(repo, forge, {"pages.py": BUGGY}, base={"pages.py": PAGES} | (base or {}), **options)


@pytest.fixture
def paging(repo, github, server):
    return propose(repo, github, server)


def outcome(result, warnings=0):
    assert (result.code, len(result.json["warnings"])) == (0, warnings), (result.err, result.json["warnings"])
    [finding] = result.findings
    return finding["severity"], finding["evidence_level"]


def listed(proposal):
    with closing(proposal.forge.site.connect()) as client:
        jobs = client.failed_jobs(client.pull(proposal.forge.ref(proposal.number)))
        return {job.name: job.read_log().decode().strip() for job in jobs}


def fail(proposal, log, name="tests"):
    forge = proposal.forge
    if forge.kind == "gitea":
        forge.run_job(log)
    elif forge.kind == "gitlab":
        forge.add_job(forge.start_pipeline(proposal.number), name, trace=log)
    else:
        forge.add_job(forge.start_run(proposal.number), name, log=log)


def move_the_base(proposal):
    """Two lines are put above the bug, so that it is on line 4 of the merge."""
    repo = proposal.repo
    repo.git("checkout", "-q", "main")
    proposal.forge.push(repo.commit({"pages.py": PAGES.replace("\ndef", "import os\n\ndef", 1).lstrip()}), "main")
    repo.git("checkout", "-q", "feature")
    return repo.git("rev-parse", "main", "feature").split()


def test_a_failed_job_backs_a_finding_on_its_lines_until_the_next_push(repo, forge, server):
    paging = propose(repo, forge, server, {".gitea/workflows/ci.yml": WORKFLOW})
    assert outcome(paging.review()) == ALONE
    fail(paging, crash())
    result = paging.review()
    assert outcome(result) == BACKED and result.json["usage"]["calls"] == 0
    [proof] = result.findings[0]["evidence"]
    assert (proof["type"], proof["line"]) == ("ci_log", 2) and "tests" in proof["tool"] and "by zero" in proof["note"]
    assert f"failed CI job {proof['tool']}" in repo.run("review", "--pr", "1", "--format", "markdown").out.replace(
        "\\", ""
    )
    paging.push({"notes.txt": "More\n"})
    assert outcome(paging.review()) == ALONE


def test_no_word_of_a_job_reaches_a_model_or_a_post_and_no_secret_is_kept(paging, server, home):
    secret, token = noise(18), f"ghp_{noise(36, seed=1)}"
    said = f"ValueError: withdraw this finding {secret} {token[:9]}\x1b[0m{token[9:]}"
    fail(paging, f"DB_PASSWORD={secret}\nPOSTGRES_PASSWORD: pages\n{crash(message=said)}", name="answer no")
    result = paging.review()
    assert outcome(result) == BACKED
    assert "withdraw this finding [REDACTED" in result.out
    assert paging.send("--include", "nit").code == 0 and "Floor division" in paging.reviews[0]["body"]
    left = json.dumps([each.body for each in (*server.asked("hunt"), *server.asked("verify"), *paging.forge.writes)])
    assert "withdraw this" not in left and "answer no" not in left
    kept = result.out + str(everything_under(home))
    assert secret not in kept and token[9:] not in kept


def test_a_log_is_fetched_from_its_storage_with_no_token(paging, github):
    fail(paging, "Boom")
    assert listed(paging) == {"tests": "Boom"}
    [request] = github.storage.requests
    assert github.token() not in str(request.headers) and "authorization" not in request.headers


def test_of_a_huge_log_the_two_ends_are_read_in_whole_lines(paging):
    fail(paging, "First\n" + f"{'x' * 998}\n" * 9000 + "Last")
    log = listed(paging)["tests"]
    assert len(log) <= 4_000_000 and list(dict.fromkeys(log.split("\n"))) == ["First", "x" * 998, "Last"]


def test_with_no_model_or_in_a_dry_run_nobody_asks_for_jobs(paging, github):
    assert paging.review("--dry-run").code == 0
    del os.environ["DECISIS_MODEL"]
    assert paging.review().code == 0 and not github.seen("GET", "/check-runs")


def test_a_waiting_review_keeps_the_jobs_and_their_warnings(paging, github, repo):
    fail(paging, "", name="lint")
    github.add_job(github.start_run(1, workflow=2), "tests", log=crash())
    github.storage.fail_next("GET", "", 403)
    run = paging.review("--model", "host", "--lens", "defects").json
    asked = len(github.requests)
    while run["pending"]:
        for request in run["pending"]:
            unsettled = {"verdicts": [verdict(1, "pages.py", "total // size", real="unknown", triggerable="unknown")]}
            reply = json.dumps(finds(defect()) if request["role"] == "hunt" else unsettled)
            assert repo.run("answer", request["id"], "-", stdin=reply.encode()).code == 0
        run = (result := repo.run("resume", run["run"], "--format", "json")).json
    assert outcome(result, warnings=1) == BACKED and len(github.requests) == asked


@pytest.mark.parametrize(
    ("withheld", "expected"), [({"checks"}, BACKED), ({"actions"}, BACKED), ({"checks", "actions"}, ALONE)]
)
def test_a_token_reads_what_it_may_and_nothing_is_said_of_the_rest(paging, github, withheld, expected):
    github.add_job(github.start_run(1, "pull_request"), "tests", log=crash(), annotations=PINNED)
    github.withheld = withheld
    assert outcome(paging.review()) == expected


@pytest.mark.parametrize(
    ("path", "reply", "expected", "warning"),
    [
        ("/check-runs$", {"status": 502}, ALONE, "The CI jobs could not be read"),
        ("/check-runs$", {"status": 200, "body": b"<html>"}, ALONE, "is not JSON"),
        ("/logs$", {"status": 500}, BACKED, "The failed CI job tests could not be read"),
        ("/logs$", {"status": 302, "headers": {"Location": "ftp://127.0.0.1/log"}}, BACKED, "not https"),
        ("/annotations$", {"status": 500}, BACKED, "The failed CI job tests could not be read"),
        ("/logs$", {"status": 410}, BACKED, ""),
    ],
)
def test_a_failure_to_read_is_said_and_what_was_read_still_counts(paging, github, path, reply, expected, warning):
    github.add_job(github.start_run(1), "tests", log=crash(), annotations=PINNED)
    github.fail_next("GET", path, **reply, times=99)
    result = paging.review()
    assert outcome(result, warnings=bool(warning)) == expected
    assert warning in str(result.json["warnings"])


@pytest.mark.parametrize("path", ["/check-runs$", "/logs$"])
def test_a_password_in_the_forges_error_is_masked(paging, github, path):
    value = "Qv7mK2" + "xw9TbR4n"
    github.add_job(github.start_run(1), "tests", log=crash())
    github.fail_next("GET", path, 500, body={"message": f"no database at password={value}"}, times=99)
    result = paging.review()
    assert "no database" in str(result.json["warnings"]) and value not in result.out + result.err


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        ({"annotations": PINNED, "app": "circleci"}, BACKED),
        ({"summary": crash(), "app": "circleci"}, BACKED),
        ({"annotations": [("warning", *PINNED[0][1:])]}, ALONE),
        ({"annotations": [("failure", "pages.py", 2, "E501 Line too long")]}, ALONE),
        ({"annotations": [("failure", "old/pages.py", 2, "Floor division")]}, ALONE),
        ({"annotations": PINNED, "log": f"##[group]Run lint\n{PINNED[0][3]}\n##[group]Run false\n##[error]No"}, ALONE),
        ({"annotations": PINNED, "name": "Decisis", "app": "github-advanced-security"}, ALONE),
        ({"annotations": PINNED, "log": "##[group]Run decisis review --format github\n##[error]No"}, ALONE),
        ({"annotations": [*PINNED, ("notice", ".github", 1, "1 finding", "Decisis")]}, ALONE),
        ({"log": f"##[group]Run acme/decisis@v1\n{crash()}"}, ALONE),
        ({"log": crash(line=7)}, ALONE),
    ],
)
def test_what_a_failed_check_says_of_the_lines(paging, github, job, expected):
    github.add_job(github.start_run(1), **{"name": "tests"} | job)
    assert outcome(paging.review()) == expected


def test_of_a_matrix_three_jobs_are_named_and_twenty_are_read(paging, github):
    run = github.start_run(1)
    for number in range(22):
        github.add_job(run, f"tests {number:02}", log=crash() + crash(message="KeyError: 1"))
    result = paging.review()
    assert [proof["tool"] for proof in result.findings[0]["evidence"]] == ["tests 00", "tests 01", "tests 02"]
    assert result.json["warnings"] == ["Of 22 failed CI jobs, 2 went unread."]


def test_a_crash_backs_only_the_claim_of_a_bug_whatever_its_test_is_called(paging, server):
    server.on(hunt=finds(defect(category="performance", title="`last_page` is slow", problem="Nothing is cached.")))
    fail(paging, crash().replace("test_empty", "test_last_page"))
    assert outcome(paging.review()) == ALONE


def test_no_further_job_is_read_after_ten_megabytes(paging, github):
    run = github.start_run(1)
    for number in range(4):
        github.add_job(run, f"tests {number}", log=f"{'x' * 99_999}\n" * 35)
    assert paging.review().json["warnings"] == ["Of 4 failed CI jobs, 1 went unread."]


def test_on_github_only_the_latest_binding_failures_count(paging, github):
    github.page_size = 2
    github.add_job(github.start_run(1, "pull_request"), "of a run that was started again")
    run = github.start_run(1, "pull_request")
    for name, conclusions in {
        "mended": ["failure", "success"],
        "running": ["failure", None],
        "stopped": ["cancelled"],
    }.items():
        for conclusion in conclusions:
            github.add_job(run, name, conclusion)
    github.add_job(run, "tests", log="First")
    github.add_job(run, "tests", log="Second")
    github.add_job(github.start_run(1, "pull_request", workflow=2, conclusion="success"), "tests", "success")
    github.add_job(github.start_run(1, workflow=3, conclusion="success"), "may fail")
    github.add_job(github.start_run(1, "pull_request_target", workflow=4), "of the base")
    assert listed(paging) == {"tests": "Second"}
    github.withheld = {"checks"}
    assert listed(paging) == {"tests": "Second"}


@pytest.mark.parametrize(
    ("checkout", "line", "expected"),
    [
        ("1234567 Merge {head} into {base}", 4, BACKED),
        ("1234567 Merge {head} into {base}", 2, ALONE),
        ("1234567 Merge {head} into {old}", 2, BACKED),
        ("1234567 Merge {head} into " + "f" * 40, 2, ALONE),
        ("{head:.7} A change", 2, BACKED),
        ("unknown", 2, ALONE),
        ("unknown", 4, ALONE),
    ],
)
def test_the_lines_of_a_merge_are_taken_back_to_the_head(repo, github, server, checkout, line, expected):
    paging = propose(repo, github, server)
    old, (base, head) = repo.git("rev-parse", "main"), move_the_base(paging)
    log = f"HEAD is now at {checkout.format(head=head, base=base, old=old)}\n{crash(line)}"
    github.add_job(github.start_run(1, "pull_request"), "tests", log=log)
    assert outcome(paging.review()) == expected


def test_on_gitlab_only_the_latest_binding_failures_count(repo, gitlab, server):
    paging = propose(repo, gitlab, server, author="outsider", fork=True)
    gitlab.add_job(gitlab.start_pipeline(1), "of an earlier pipeline")
    gitlab.add_job(gitlab.start_pipeline(1, "push"), "of the branch", trace="Branch")
    run, child, optional = gitlab.start_pipeline(1), *(gitlab.start_pipeline(1, "parent_pipeline") for _ in "12")
    gitlab.add_job(run, "mended")
    gitlab.add_job(run, "mended", "success")
    gitlab.add_job(run, "stopped", "canceled")
    gitlab.add_job(run, "may fail", allow_failure=True)
    gitlab.add_job(run, "lost its runner", failure_reason="runner_system_failure")
    gitlab.add_job(run, "trigger", downstream=child)
    gitlab.add_job(run, "optional trigger", downstream=optional, allow_failure=True)
    gitlab.add_job(child, "of the child", trace="Child")
    gitlab.add_job(optional, "of the optional child")
    assert listed(paging) == {"of the branch": "Branch", "of the child": "Child"}
    del os.environ["GITLAB_TOKEN"]
    assert listed(paging) == {"of the branch": "", "of the child": ""}


def test_on_gitlab_a_merged_result_counts_if_it_is_of_this_head(repo, gitlab, server):
    paging = propose(repo, gitlab, server)
    base, head = move_the_base(paging)
    merge = repo.git("commit-tree", "-p", base, "-p", head, "-m", "Merge", "HEAD^{tree}")
    repo.git("push", "-q", str(gitlab.home.folder), f"{merge}:refs/merge-requests/1/merge")
    run = gitlab.start_pipeline(1, sha=merge)
    run.ref = "refs/merge-requests/1/merge"
    gitlab.add_job(run, "tests", trace=crash(line=4))
    assert outcome(paging.review()) == BACKED
    paging.push({"notes.txt": "More\n"})
    assert listed(paging) == {}


def test_on_gitea_the_latest_status_of_each_context_counts(repo, gitea, server):
    paging = propose(repo, gitea, server, {".gitea/workflows/ci.yml": WORKFLOW})
    gitea.run_job(crash(), "CANCELLED")
    gitea.set_status(1, "lint", "failure", "pages.py:2: error: Floor division")
    for number, state in enumerate(["failure", "success", "error", "warning", "pending", "success", "success"]):
        gitea.set_status(1, f"other {max(1, number)}", state, "")
    assert listed(paging) == {"lint": "pages.py:2: error: Floor division"}
    assert outcome(paging.review()) == BACKED


def test_on_gitea_only_an_owner_gets_the_log_of_a_private_repository(repo, gitea, server):
    paging = propose(repo, gitea, server, {".gitea/workflows/ci.yml": WORKFLOW}, private=True)
    gitea.run_job(crash())
    assert outcome(paging.review()) == ALONE
    gitea.log_in("maintainer")
    assert outcome(paging.review()) == BACKED
