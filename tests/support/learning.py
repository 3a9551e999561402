"""Histories to learn from."""

from support.repo import everything_under

OUTAGE = "We had an outage because the pool grew past the limit of the database, so we cap it by cores."
RULE = "Amounts must never be rounded here, because the ledger would drift from the bank by cents."


def learn(repo, *args, code=0):
    result = repo.run("learn", "--format", "json", *args)
    assert result.code == code, result.err + result.out
    return result.json


def titles(report):
    return [each["title"] for each in report["proposals"]]


def remembered(repo):
    return {path: data for path, data in everything_under(repo.root / ".decisis").items() if path.suffix in ".md.yaml"}


def fast_history(repo, commits):
    """Each commit is a message and the paths that it changes."""
    stream = []
    for number, (message, paths) in enumerate(commits):
        stream.append(f"commit refs/heads/main\ncommitter T <t@example.com> {10**9 + number} +0000\n")
        stream.append(f"data <<END\n{message}\nEND\n")
        stream += [f"M 644 inline {path}\ndata <<END\ndef version_{number}(): ...\nEND\n" for path in paths]
    repo.git("fast-import", "--quiet", stdin="".join(stream).encode())
    repo.git("reset", "-q", "--hard")
