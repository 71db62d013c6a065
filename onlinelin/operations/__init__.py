"""Looking after a running learner: reading its log, exporting, restoring and steering it.

Only what changes the model compiles a kernel. The rest reads plain data.
"""
