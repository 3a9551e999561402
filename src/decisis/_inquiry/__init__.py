"""Asking the knowledge and the history: `why`, `audit` and `stats`."""
