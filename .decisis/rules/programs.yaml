source: docs/adr/0002-every-target-is-a-pair-of-trees.md
rules:
  - id: programs/no-shell
    summary: Run programs with an argument list, not through a shell
    level: MUST
    quote: Programs are run with argument lists, never through a shell.
    rationale: Branch names and paths come from strangers, and a shell would execute them.
    fix: Pass a list of arguments. For git, call `Git.run`.
    paths: ["*.py"]
    waivable: false
    check:
      language: python
      rule:
        any:
          - {kind: keyword_argument, regex: '^shell\s*=\s*True$'}
          - {pattern: "os.system($$$)"}
          - {pattern: "asyncio.create_subprocess_shell($$$)"}
    bad: ['subprocess.run(f"git log {ref}", shell=True)', 'os.system("git log")']
    good: ['git.run("log", ref)', 'subprocess.run(["git", "log"], shell=False)']
