"""Reports as single pages that need no network."""
