"""Run each as `python -m benchmarks.<name>`, on a quiet machine, with the `bench` extra."""
