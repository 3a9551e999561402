"""Git: targets, trees, diffs and source code. Nothing here writes to the repository."""
