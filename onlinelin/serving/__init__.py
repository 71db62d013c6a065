"""Serving decisions from one process: tickets, the ledger, controls and the saved format."""
