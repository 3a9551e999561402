"""Findings over time: the ledger of a change, and what a review leaves in the store."""
