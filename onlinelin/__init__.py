"""Online learners for production decision loops."""
