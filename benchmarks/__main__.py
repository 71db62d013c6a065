"""Every timing, beside its peer and its target: python -m benchmarks [NAME]..."""

import subprocess
import sys

TIMINGS = {
    "learner": [],
    "sharing": [],
    "contexts": [],
    "paths": ["timing"],
    "algorithms": [],
    "simulation": [],
    "evaluation": [],
    "operations": [],
}

for name in sys.argv[1:] or TIMINGS:
    print(f"\n== {name}", flush=True)
    # A process each, so that none inherits another's threads or peak memory.
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *TIMINGS[name]], check=True)
