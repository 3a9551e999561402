"""Whether a person started this run."""

import os

# Git gives `pre-push` the same variables as an alias, so an alias counts as a hook.
_IN_A_HOOK = ("GIT_INDEX_FILE", "GIT_PREFIX", "PRE_COMMIT")
_IN_CI = (
    "CI",
    "GITHUB_ACTIONS",
    "GITLAB_CI",
    "GITEA_ACTIONS",
    "BUILDKITE",
    "JENKINS_URL",
    "TF_BUILD",
    "TEAMCITY_VERSION",
)


def is_unattended() -> bool:
    """Nobody would see what a hook or a CI job wrote, and a hook that edits files fails its commit."""
    is_ci = any(os.environ.get(name, "").lower() not in ("", "0", "false") for name in _IN_CI)
    return is_ci or any(name in os.environ for name in _IN_A_HOOK)
