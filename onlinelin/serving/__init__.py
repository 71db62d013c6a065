"""Serving decisions, in one process or from a shared store."""
