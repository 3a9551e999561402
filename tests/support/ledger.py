"""A Sage work folder with a spec, and the `ledger` commands run on it."""

import json
from dataclasses import dataclass

from support.repo import Repo, everything_under

WORK = ".sage/work/demo"
SPEC = f"{WORK}/spec.md"
LEDGER = f"{WORK}/review-ledger.json"
TEXT = """\
## 1 Goal
Be   fast.

## 4 Tokens

### 4.2 Rotation

- FR-003: A token MUST rotate on every use.
- FR-004: A used token MUST be refused.
"""


def finding(claim="Fast is not measurable", severity="major", region=(1, 2), file=SPEC, **fields):
    """Backed by a citation and a witness, unless `fields` say otherwise."""
    return {
        "pass": "testability",
        "severity": severity,
        "cited_rule": "spec §4.2",
        "anchor": {"file": file, "region": list(region)},
        "claim": claim,
        "witness": {"kind": "trace", "ref": "no test for FR-003", "status": "n/a"},
        "exit_criteria": "A number is given",
    } | fields


@dataclass
class Desk:
    repo: Repo

    @classmethod
    def create(cls, repo):
        return cls(repo.write({SPEC: TEXT}))

    @property
    def path(self):
        return self.repo.root / LEDGER

    @property
    def data(self):
        return json.loads(self.path.read_bytes())

    @property
    def statuses(self):
        return [each["status"] for each in self.data["findings"]]

    def configure(self, *lines, home=".sage"):
        self.repo.write({f"{home}/config.yaml": "review_loop:\n" + "".join(f"  {line}\n" for line in lines)})

    def run(self, *args, given=b"", ledger=LEDGER, form="json"):
        stdin = given if isinstance(given, bytes) else json.dumps(given).encode()
        return self.repo.run("ledger", *map(str, args), "--ledger", ledger, "--format", form, stdin=stdin)

    def do(self, *args, **options):
        result = self.run(*args, **options)
        assert result.code == 0, result.err
        return result.json

    def intake(self, *findings, round_=1):
        return self.do("intake", "-", "--round", round_, given=findings)

    def close(self, round_):
        return self.do("close-round", "--round", round_)

    def reject(self, entry_id="F-001"):
        """And seal that, with a stop."""
        self.do("reject", entry_id, "--reason", "It is fine")
        assert self.close(1)["recorded"]

    def refusal(self, *args, **options):
        """The message of a command that has to exit with 2 and change nothing."""
        before = everything_under(self.repo.root), set(self.repo.root.rglob("*"))
        result = self.run(*args, **options)
        assert (result.code, result.out) == (2, ""), result.err
        assert (everything_under(self.repo.root), set(self.repo.root.rglob("*"))) == before
        return result.err
