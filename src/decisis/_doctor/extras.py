"""The optional installs. Decisis is on no index, so each line names the clone."""

from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec

INSTALL_MCP = 'pip install ".[mcp]"'
INSTALL_LOCAL = 'pip install ".[local]"'


def has_mcp() -> bool:
    """Another program may have brought in the SDK's first version, which has no `MCPServer`."""
    try:
        return int(version("mcp").partition(".")[0]) >= 2
    except PackageNotFoundError:
        return False


def has_local() -> bool:
    return bool(find_spec("xllamacpp") and find_spec("huggingface_hub"))
