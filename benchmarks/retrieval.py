"""How often the ADR that a real commit cited or edited is among the first that `decisis context` gives.

    python benchmarks/retrieval.py CASES.jsonl CLONES

CLONES holds a clone of each repository of the cases, under its name without the owner.
"""

import json
import math
import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

# The answer must not be in the question: ADR numbers and file names go from the added lines.
GIVEAWAY = re.compile(rb"(?i)[\w./-]*(?:\badr[ _-]?\d+|\b\d{4}-[a-z])[\w.-]*\.md|adrs?[ #/_-]*\d+[\w-]*")


def git(clone, *args):
    return subprocess.run(["git", *args], cwd=clone, capture_output=True, check=True).stdout


def question(case, clone):
    rows = git(clone, "diff", case["base"], case["commit"], "--", *case["files"]).split(b"\n")
    return b"\n".join(GIVEAWAY.sub(b"", row) if re.match(rb"\+(?!\+\+ )", row) else row for row in rows)


def by_decisis(case, clone, patch):
    options = ["--patch", "-", "--base", case["base"], "--depth", "deep", "--format", "json"]
    command = [sys.executable, "-m", "decisis", "context", *options]
    report = json.loads(subprocess.run(command, cwd=clone, input=patch, capture_output=True, check=True).stdout)
    return [each["path"] for each in report["knowledge"] if each["kind"] == "adr"]


def by_bm25(case, clone, patch):
    def words(data):
        return Counter(re.findall(r"[a-z]{3,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", data.decode("latin-1")).lower()))

    names = git(clone, "ls-tree", "--name-only", case["base"], case["adr_dir"] + "/").decode().split("\n")
    paths = [name for name in names if re.search(r"/(?:adr-)?\d+-[^/]*\.md$", name, re.I)]
    documents = {path: words(git(clone, "show", f"{case['base']}:{path}")) for path in paths}
    spread = Counter(word for counts in documents.values() for word in counts)
    average, asked = sum(counts.total() for counts in documents.values()) / len(paths), words(patch)

    def score(path):
        counts = documents[path]
        damping = 1.2 * (0.25 + 0.75 * counts.total() / average)
        rarity = {word: math.log(1 + (len(paths) - spread[word] + 0.5) / (spread[word] + 0.5)) for word in counts}
        return sum(rarity[word] * n * 2.2 / (n + damping) for word, n in counts.items() if word in asked)

    return sorted(paths, key=score, reverse=True)


def ranks_of(case, clones):
    clone = clones / case["repo"].split("/")[1]
    patch = question(case, clone)
    orders = {"Decisis": by_decisis(case, clone, patch), "BM25": by_bm25(case, clone, patch)}
    return {name: order.index(case["adr"]) + 1 if case["adr"] in order else math.inf for name, order in orders.items()}


def main(cases_file, clones):
    cases = [json.loads(row) for row in Path(cases_file).read_text().split("\n") if row]
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(partial(ranks_of, clones=Path(clones)), cases))
    print("| Cases | Ranker | Recall@5 | Recall@12 | MRR |\n|---|---|---|---|---|")
    for group in ["all", *sorted({case["repo"] for case in cases})]:
        for ranker in results[0]:
            ranks = [each[ranker] for case, each in zip(cases, results, strict=True) if group in ("all", case["repo"])]
            figures = [sum(rank <= 5 for rank in ranks), sum(rank <= 12 for rank in ranks), sum(1 / r for r in ranks)]
            print(f"| {group} ({len(ranks)}) | {ranker} |", " | ".join(f"{n / len(ranks):.3f}" for n in figures), "|")


if __name__ == "__main__":
    main(*sys.argv[1:])
