"""One learner for many workers: its handles, and the protocol that a store implements."""
