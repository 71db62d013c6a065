"""Simulating, comparing and experimenting with learners."""
