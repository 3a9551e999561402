source: docs/adr/0005-only-the-report-goes-to-stdout.md
rules:
  - id: output/no-print
    summary: Only `_cli/output.py` prints
    level: MUST
    quote: "All output goes through `_cli/output.py`: no other module may print."
    rationale: Scripts parse stdout, and text that is not made inert can act on a terminal.
    fix: Return the text as a warning, or pass it to the progress callback.
    paths: ["src/**", "!src/decisis/_cli/output.py"]
    check: {language: python, pattern: "print($$$)"}
    bad: ['print("reading", path)']
    good: ['progress(f"Reading {path}")', 'console.print(row)']
