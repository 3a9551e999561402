"""Which token is for which site."""

import os
import re
import shutil
import subprocess

from decisis._core.errors import InputError
from decisis._forges import environment
from decisis._forges.environment import GITHUB_COM, variable
from decisis._forges.protocol import Site

_GENERAL = ("GH_TOKEN", "GITHUB_TOKEN")
_ENTERPRISE = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_TOKEN = re.compile(r"[!-~]+")


def token_for(site: Site) -> str:
    """Empty if there is none."""
    if not environment.is_known(site):
        return ""
    for name in variables_for(site):
        if token := variable(name):
            if not _TOKEN.fullmatch(token):
                raise InputError(f"{name} holds a character that no token has. Set it to the token alone.")
            return token
    return _ask_gh(site) if site.kind == "github" else ""


def is_token_set(site: Site) -> bool:
    """In a variable. A login that `gh` happens to have is no request to contact the site."""
    return environment.is_known(site) and any(map(variable, variables_for(site)))


def advice_for(site: Site) -> str:
    """What to say when a request that had no token is turned down."""
    if not environment.is_known(site):
        if site.kind == "gitea":
            return f"No token goes to a site that is not configured: set GITEA_URL={site.web} and GITEA_TOKEN."
        return f"No token goes to a site that is not configured: set GH_HOST={_host(site)} and GH_ENTERPRISE_TOKEN."
    ways = [f"set {name}" for name in variables_for(site)[:1]] + ["run `gh auth login`"] * (site.kind == "github")
    return f"There is no token for {site.web}: {' or '.join(ways)}."


def variables_for(site: Site) -> list[str]:
    names: list[str] = []
    if site == (environment.from_gitea_url() or environment.from_api_url()) and site.kind == "gitea":
        names.append("GITEA_TOKEN")
    if site == _enterprise_site():
        names += _ENTERPRISE
    if site == _general_site():
        # On Gitea's runner GITHUB_TOKEN is Gitea's, while GH_TOKEN may well be GitHub's.
        names += _GENERAL if site.kind == "github" else reversed(_GENERAL)
    return names


def _enterprise_site() -> Site | None:
    site = environment.from_gh_host() or environment.from_api_url()
    return site if site and site.kind == "github" and site.web != GITHUB_COM.web else None


def _general_site() -> Site:
    """GH_TOKEN is for one site only. If the host in GH_HOST has a token of its own, that site is github.com."""
    host = None if any(map(variable, _ENTERPRISE)) else environment.from_gh_host()
    return environment.from_api_url() or host or GITHUB_COM


def _host(site: Site) -> str:
    return site.web.partition("://")[2]


def _ask_gh(site: Site) -> str:
    if not (program := shutil.which("gh")):
        return ""
    # gh would hand back these variables, whichever host they are for.
    kept = {name: value for name, value in os.environ.items() if name not in _GENERAL + _ENTERPRISE}
    command = [program, "auth", "token", "--hostname", _host(site)]
    try:
        done = subprocess.run(command, env=kept, stdin=subprocess.DEVNULL, capture_output=True, timeout=20)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    token = done.stdout.decode(errors="replace").strip()
    return token if done.returncode == 0 and _TOKEN.fullmatch(token) else ""
