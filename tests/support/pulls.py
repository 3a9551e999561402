"""A pull request with a breach of each of two checked rules, on any forge."""

import itertools
import os
from dataclasses import dataclass

from support.repo import Repo
from support.samples import MONEY_QUOTE, NO_FLOAT, RULE_PATH, WITH_CHECK

TOTAL = "def total(amount):\n    return float(amount)\n"
TAX = "def tax(rate):\n    return float(rate)\n"
TWO_BREACHES = f"{TOTAL}\n\n{TAX}"
ONE_MENDED_ONE_SHIFTED = "from decimal import Decimal\n\n\n" + TWO_BREACHES.replace("float(amount)", "Decimal(amount)")
_EXACT_TOTALS = f"""\
  - id: money/exact-total
    summary: A total is exact
    level: MUST
    quote: {MONEY_QUOTE}
    check: {{language: python, pattern: "float(amount)"}}
"""
_BUT_TOTALS = 'rule: {pattern: "float($X)", not: {regex: "^float.amount.$"}}'
_OTHER_FLOATS = NO_FLOAT.replace('pattern: "float($X)"', _BUT_TOTALS).replace("float(amount)", "float(rate)")
WITH_TWO_CHECKS = WITH_CHECK | {RULE_PATH: _OTHER_FLOATS + _EXACT_TOTALS}
_RUNNERS = itertools.count()


@dataclass
class Proposal:
    repo: Repo
    forge: object
    number: int

    @classmethod
    def open(cls, repo, forge, files=None, base=None, private=False, **options):
        forge.create_repo(
            repo.commit((WITH_CHECK if files else WITH_TWO_CHECKS) if base is None else base), private=private
        )
        repo.git("checkout", "-qb", "feature")
        repo.commit(files or {"pay.py": TWO_BREACHES})
        return cls(repo, forge, forge.open_pull(repo, "feature", **options))

    def push(self, files):
        self.forge.push(self.repo.commit(files), "feature")

    def review(self, *args):
        return self.repo.review("--pr", str(self.number), *args)

    def send(self, *args):
        return self.repo.run("send", "--yes", "--format", "json", *args)

    def on_a_fresh_runner(self, *args):
        """Review and send with nothing kept from before."""
        home = f"{os.environ['HOME']}/runner-{next(_RUNNERS)}"
        os.environ.update(XDG_STATE_HOME=f"{home}/state", XDG_CACHE_HOME=f"{home}/cache")
        reviewed = self.review()
        assert reviewed.code == 0, reviewed.err
        sent = self.send(*args)
        assert sent.code == 0, sent.err
        return sent.json

    @property
    def ours(self):
        return [each for each in self.forge.inline(self.number) if "decisis:finding" in each["body"]]

    @property
    def places(self):
        return sorted((each["path"], each["line"]) for each in self.ours)

    @property
    def reviews(self):
        return [each for each in self.forge.reviews(self.number) if "decisis:review" in each["body"]]

    @property
    def summary(self):
        [summary] = [each["body"] for each in self.forge.conversation(self.number) if "### Decisis" in each["body"]]
        return summary
