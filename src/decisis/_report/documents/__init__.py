"""The reports of `decisis doc` and `decisis ledger`."""
