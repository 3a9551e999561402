"""From a site to its client."""

from collections.abc import Callable

from decisis._forges.protocol import Forge, Site


def open_forge(site: Site, on_wait: Callable[[float, str], None] | None = None) -> Forge:
    """Threads may share the client. `on_wait` gets the seconds and the reason before each wait for a rate limit."""
    # Imported here, so that commands without a forge do not pay for the HTTP library.
    from decisis._forges.gitea import Gitea
    from decisis._forges.github import GitHub
    from decisis._forges.transport import Transport

    transport = Transport(site, on_wait)
    return GitHub(transport) if site.kind == "github" else Gitea(transport)
