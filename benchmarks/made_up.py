"""Made-up repositories for the benchmarks, written with real git. The same calls give the same commits."""

import random
import subprocess
from itertools import accumulate

rng = random.Random(0)
WORDS = ["".join(rng.choices("aeioubcdfglmnprst", k=rng.randint(4, 9))) for _ in range(4000)]
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def words(count):
    return rng.choices(WORDS, cum_weights=_ZIPF, k=count)


def adr(number):
    """About 5 KB."""

    def paragraphs(count):
        return "\n\n".join(" ".join(words(60)).capitalize() + "." for _ in range(count))

    decision = f"Never call `{rng.choice(WORDS)}`.\n\n{paragraphs(4)}"
    title = f"# {number}. {' '.join(words(4))}"
    return f"{title}\n\nStatus: accepted\n\n## Context\n\n{paragraphs(7)}\n\n## Decision\n\n{decision}\n"


def code(lines):
    return "".join("def {}_{}({}):\n    return {}({}, key={})\n".format(*words(6)) for _ in range(lines // 2))


def module(number):
    """Forty folders hold each thousand."""
    return f"src{number // 1000 or ''}/p{number % 40}/m{number}.py"


def project(adrs, files=1000, lines=100, banned=WORDS[:5]):
    """The files of a first commit, with a rule check for each banned function."""
    rules = "".join(
        f"  - {{id: r{n}, summary: Rule {n}, level: MUST, check: {{language: py, pattern: '{name}($$$)'}}}}\n"
        for n, name in enumerate(banned)
    )
    documents = {f"docs/adr/{n:04}-decision.md": text for n, text in enumerate(adrs, 1)}
    return documents | {module(n): code(lines) for n in range(files)} | {".decisis/rules/all.yaml": f"rules:\n{rules}"}


def git(root, *args):
    return subprocess.run(["git", *args], cwd=root, check=True, stdout=subprocess.PIPE).stdout


def create(root, commits):
    """Each commit is a message and the files that it writes; None deletes one. They are an hour apart."""
    git(root, "init", "-q", "-b", "main")
    with subprocess.Popen(["git", "fast-import", "--quiet"], cwd=root, stdin=subprocess.PIPE) as importer:
        for number, (message, files) in enumerate(commits):
            head = b"commit refs/heads/main\ncommitter B <b@example.com> %d +0000\n" % (1500000000 + 3600 * number)
            importer.stdin.write(head + _data(message))
            for path, text in files.items():
                row = b"D %s\n" if text is None else b"M 100644 inline %s\n"
                importer.stdin.write(row % path.encode() + (b"" if text is None else _data(text)))
    assert importer.returncode == 0
    git(root, "reset", "-q", "--hard")


def _data(text):
    return b"data %d\n%s\n" % (len(text.encode()), text.encode())
