"""How fast the HTML page of a 5,000-line change with 100 findings opens and answers, in headless Chromium.

    python benchmarks/page.py

Each time runs until the frame after the action has been drawn.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.browser import chromium, visit

RUNS = 7
RULES = "rules:\n  - {id: no-float, summary: No floats, level: MUST, check: {language: py, pattern: 'float($X)'}}\n"
DRAWN = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
ACTIONS = {
    "next finding": "document.dispatchEvent(new KeyboardEvent('keydown', {key: 'j'}))",
    "unfold all": "document.dispatchEvent(new KeyboardEvent('keydown', {key: 'e'}))",
    "scroll to the middle": "scrollTo(0, document.body.scrollHeight / 2)",
    "filter": "const box = document.getElementById('search'); box.value = 'm7'; box.dispatchEvent(new Event('input'))",
}


def build(root, home):
    def run(*command):
        subprocess.run(command, cwd=root, check=True, env={"PATH": os.environ["PATH"], "HOME": str(home)})

    (root / ".decisis/rules").mkdir(parents=True)
    (root / ".decisis/rules/all.yaml").write_text(RULES)
    run("git", "init", "-q", "-b", "main")
    run("git", "add", ".")
    run("git", "-c", "user.name=B", "-c", "user.email=b@example.com", "commit", "-qm", "Rules")
    for file in range(20):
        calls = ("float" if n % 50 == 25 else "convert" for n in range(250))
        lines = (f"total_{n} = {call}(order.lines[{n}].amount) * rate_{file}\n" for n, call in enumerate(calls))
        (root / f"m{file}.py").write_text("".join(lines))
    run(sys.executable, "-m", "decisis", "review", "--no-write", "--format", "html", "-o", str(home / "page.html"))
    return home / "page.html"


def measure(browser, file):
    with visit(browser, file) as seen:
        times = {"open": seen.page.evaluate(f"async () => {{ {DRAWN}; return performance.now() }}")}
        for name, action in ACTIONS.items():
            timed = f"async () => {{ const t = performance.now(); {action}; {DRAWN}; return performance.now() - t }}"
            times[name] = seen.page.evaluate(timed)
        assert (seen.page.locator(".row").count(), seen.page.locator(".finding").count()) == (5000, 100)
        return times


def main():
    with tempfile.TemporaryDirectory() as temporary, chromium(temporary) as browser:
        file = build(Path(temporary, "repo"), Path(temporary))
        runs = [measure(browser, file) for _ in range(RUNS)]
        print(f"{file.stat().st_size // 1000} KB, Chromium {browser.version}, medians of {RUNS} runs")
    for name in runs[0]:
        print(f"{name}: {statistics.median(run[name] for run in runs):.0f} ms")


if __name__ == "__main__":
    main()
