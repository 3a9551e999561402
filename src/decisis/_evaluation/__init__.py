"""Scoring a model on cases whose findings are known."""
