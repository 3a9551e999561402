"""Decisis reviews a change against what the team has already decided.

The public surface is the command line, its JSON, the stored formats and `decisis.api`. Every module whose name
starts with an underscore is private, and may change in any release.
"""

__version__ = "0.1.0"
__all__ = ["__version__"]
