"""The run folder: the files that a review leaves, in the format of pr-codex."""
