"""Which token is for which site. A site that the user has not named gets none, whatever its forge would say."""

from decisis._forges.addresses import from_env, is_a_token, same_origin, token_from_env
from decisis._forges.protocol import Site
from decisis._forges.sites import named_sites


def token_for(site: Site) -> str:
    """Empty if there is none."""
    if not _is_known(site):
        return ""
    for name in variables_for(site):
        if token := token_from_env(name):
            return token
    stored = site.forge.stored_token(site)
    return stored if is_a_token(stored) else ""


def variables_for(site: Site) -> list[str]:
    return site.forge.token_variables(site, named_sites()) if _is_known(site) else []


def is_token_set(site: Site) -> bool:
    """Whether a variable holds one. A login that the forge's program has is no request to contact the site."""
    return any(map(from_env, variables_for(site)))


def may_send_token_to(site: Site, url: str) -> bool:
    """The scheme is part of an origin, so plain http passes only where the user configured it."""
    return _is_known(site) and (same_origin(url, site.web) or same_origin(url, site.api))


def missing_token_advice(site: Site) -> str:
    """What to say when a request that had no token is turned down."""
    forge = site.forge
    if not _is_known(site):
        settings = f"{forge.setting_for(site)} and {forge.token_variable}"
        return f"No token goes to a site that is not configured: set {settings}."
    ways = [f"set {name}" for name in variables_for(site)[:1]]
    if forge.login_command:
        ways.append(f"run `{' '.join(forge.login_command)}`")
    return f"There is no token for {site.web}: {' or '.join(ways)}."


def _is_known(site: Site) -> bool:
    return site == site.forge.public_site() or site in named_sites().values()
