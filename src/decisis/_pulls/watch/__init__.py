"""Serving the queue of review requests."""
