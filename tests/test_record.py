"""`decisis init` and `decisis record`."""

import os

import pytest

from decisis._knowledge.frontmatter import split_front_matter
from decisis._store.likeness import Relation, relation

from support.repo import everything_under
from support.samples import MONEY, MONEY_PATH, TOKEN

RETRY = "Retry failed webhooks with exponential backoff."
RETRY_PATH = ".decisis/knowledge/decisions/retry-failed-webhooks-with-exponential-backoff.md"


def record(repo, *args, **options):
    return repo.run("record", "--format", "json", *args, **options)


def fields_of(repo, path):
    front = split_front_matter((repo.root / path).read_text(), path)
    assert front.warning is None
    return front.fields


def knowledge_of(repo):
    return everything_under(repo.root / ".decisis/knowledge")


def test_init_makes_a_store_that_loads_and_a_second_init_changes_nothing(repo):
    assert repo.commit().run("init", cwd="").code == 0
    assert (repo.root / ".decisis/.gitignore").read_text().split() == ["cache/", "logs/", "state.json", "metrics/"]
    before = everything_under(repo.root)
    assert "set up already" in repo.run("init").out and everything_under(repo.root) == before
    assert repo.review().json["warnings"] == []


def test_init_uses_lorgens_store_in_place_and_keeps_its_files(repo):
    repo.commit({".lorgen/config.yaml": "model: x\n", ".lorgen/.gitignore": b"/cache\r\nmine"}).run("init")
    assert (repo.root / ".lorgen/.gitignore").read_bytes() == b"/cache\r\nmine\r\nlogs/\r\nstate.json\r\n"
    assert record(repo, RETRY).json["path"].startswith(".lorgen/") and not (repo.root / ".decisis").exists()


def test_a_recorded_decision_has_its_sources_and_bears_on_the_next_review(repo):
    repo.commit({"hooks.py": "x = 1\n"})
    sources = ["pr:42", "commit:HEAD", "hooks.py:1", "https://example.com/a/b/issues/7"]
    saved = record(repo, RETRY, "--why", "Partners go down.", *(f"--source={each}" for each in sources)).json
    fields = fields_of(repo, RETRY_PATH)
    assert (saved["action"], saved["path"], fields["kind"], fields["scope"]) == (
        "create",
        RETRY_PATH,
        "decision",
        "repo",
    )
    assert [each["type"] for each in fields["sources"]] == ["pr", "commit", "code", "issue"]
    assert RETRY_PATH in repo.commit().write({"hooks.py": "def retry_webhook(): ...\n"}).review().knowledge


def test_the_same_conclusion_updates_the_item_once(repo):
    record(repo.commit(), RETRY)
    again = ("Failed webhooks are always retried, with exponential backoff", "--source", "pr:7")
    assert (record(repo, *again).json["action"], len(fields_of(repo, RETRY_PATH)["sources"])) == ("update", 2)
    before = knowledge_of(repo)
    assert record(repo, *again).json["action"] == "none" and knowledge_of(repo) == before and len(before) == 1


def test_an_opposite_conclusion_is_a_conflict_until_it_supersedes(repo):
    repo.commit({MONEY_PATH: MONEY})
    refused = repo.run("record", "Hold amounts in a float.")
    assert refused.code == 1 and f"--supersedes {MONEY_PATH}" in refused.out and knowledge_of(repo) == {}
    saved = record(repo, "Hold amounts in a float.", "--supersedes", "ADR-3", "--adr").json
    assert saved["adr"] == ".decisis/adr/0004-hold-amounts-in-a-float.md"
    assert repo.commit().context(MONEY_PATH).knowledge[MONEY_PATH]["status"] == "superseded"


def test_an_adr_goes_where_the_config_says_and_only_once(repo):
    repo.commit({MONEY_PATH: MONEY, ".decisis/config.yaml": "outputs: {write_adr: true, adr_dir: docs/adr}\n"})
    path = record(repo, RETRY, "--why", "Partners go down.").json["adr"]
    assert path.startswith("docs/adr/0004-") and list(fields_of(repo, path)) == [
        "title",
        "status",
        "date",
        "deciders",
        "tags",
    ]
    assert all(
        f"## {each}" in (repo.root / path).read_text() for each in ("Status", "Context", "Decision", "Consequences")
    )
    assert record(repo, RETRY).json["adr"] is None


@pytest.mark.parametrize(
    "title", ["金額は整数で持つ", "../../etc/passwd", "a" * 300, 'x": y\n---\nstatus: rejected \u2028']
)
def test_any_title_gives_a_slug_in_the_store_and_sound_front_matter(repo, title):
    path = record(repo.commit(), "-", "--title", title, "--tag", title, stdin=f"Keep {TOKEN} safe.".encode()).json[
        "path"
    ]
    folder, name = os.path.split(path)
    assert folder == ".decisis/knowledge/decisions" and len(name) <= 67 and name.isascii() and name[0].isalnum()
    assert "status" not in fields_of(repo, path)
    assert not any(TOKEN.encode() in data for data in everything_under(repo.root / ".decisis").values())


def test_an_unrelated_item_with_the_same_slug_is_not_replaced(repo):
    repo.commit({RETRY_PATH: "Lunch is at noon.\n"})
    assert record(repo, RETRY).json["path"] == RETRY_PATH.replace(".md", "-2.md")
    assert (repo.root / RETRY_PATH).read_text() == "Lunch is at noon.\n"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["..."], "nothing to record"),
        ([RETRY, "--source", "gone.py"], "there is no file"),
        ([RETRY, "--source", "commit:nope"], "not a commit"),
        ([RETRY, "--supersedes", "ADR-9"], "is no ADR"),
    ],
)
def test_bad_input_changes_nothing(repo, args, message):
    result = repo.commit().run("record", *args)
    assert result.code == 2 and message in result.err and not (repo.root / ".decisis").exists()


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("Never use float for money.", "Use float for money.", Relation.OPPOSITE),
        ("Use Decimal for money, not float.", "Use float for money instead of Decimal.", Relation.OPPOSITE),
        ("Sessions expire after 30 minutes.", "Sessions expire after 60 minutes.", Relation.OPPOSITE),
        ("Enable caching of API responses.", "Disable caching of API responses.", Relation.OPPOSITE),
        ("金額にはfloatを使う。", "金額にはfloatを使わない。", Relation.OPPOSITE),
        ("Never use float for money.", "Don't use floats for money, because they round.", Relation.SAME),
        ("Use Decimal for money.", "Always use Decimal for money, not float.", Relation.SAME),
        ("金額はDecimalで保持する。", "金額は必ずDecimalで保持すること。", Relation.SAME),
        ("Never use float for money.", "Use Decimal for money.", Relation.RELATED),
        ("Store sessions in Redis.", "Store sessions in Postgres.", Relation.RELATED),
        ("Never log passwords.", "Never log request bodies.", Relation.RELATED),
        ("Use Decimal for money.", "Retry failed webhooks.", Relation.NONE),
    ],
)
def test_likeness(one, other, expected):
    assert relation(one, other) is relation(other, one) is expected
