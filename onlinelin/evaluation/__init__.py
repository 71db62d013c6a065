"""Logs of past decisions, and what another policy would have scored on them."""
