"""Export, status and backup against a real Redis: python -m benchmarks.operations [--rows N]

No peer exports a log, so export races what a user would write: one `json.dumps` for each decision.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import onlinelin as ol
from benchmarks.timing import report, seconds
from onlinelin.operations.history import Stored
from onlinelin.serving import records
from onlinelin.serving.decisions import decision_of
from onlinelin.sharing.store import open_store
from tests.servers import RedisServer

ARMS = [f"ad{number}" for number in range(10)]
BATCH = 1_000
MOST_MEGABYTES = 500
# Run apart, so that its peak is the export's own.
PEAK = """import sys, onlinelin as ol
ol.export((sys.argv[1], 'ads'), sys.argv[2])
print(next(line.split()[1] for line in open('/proc/self/status') if line.startswith('VmHWM')))"""


def fill(url: str, rows: int) -> ol.SharedLearner:
    ads = ol.create(url, "ads", ARMS, wait=3_600, missing_loss=0.0, retention=200 * rows)
    rng = np.random.default_rng(0)
    for _ in range(rows // BATCH):
        ads.observe_many(rng.random(BATCH), ads.choose_many(BATCH))
    return ads


def row_by_row(url: str, path: Path) -> None:
    stored = Stored(open_store(url, 5), "ads")
    standing = stored.standing()
    with path.open("w") as file:
        for page in stored.pages(8, standing.cursor):
            for entry in page.entries:
                for record in records.split(entry.body, 1):
                    decision = decision_of(
                        record, standing.setup.definition.actions, standing.signer
                    )
                    row = {
                        "id": decision.id,
                        "decided_at": records.issued_at(record),
                        "settled_at": entry.time,
                        "action": decision.action,
                        "probability": decision.probability,
                        "loss": records.PLAIN_SETTLEMENT.unpack(record[-16:])[1],
                    }
                    print(json.dumps(row), file=file)


def python(*arguments: object) -> str:
    return subprocess.check_output([sys.executable, *map(str, arguments)], text=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as directory, RedisServer(directory) as server:
        ads, url = fill(server.url, rows), server.url
        peer = {"row by row": partial(row_by_row, url, Path(directory, "peer.jsonl"))}
        for path in (Path(directory, f"log.{ending}") for ending in ("parquet", "jsonl", "csv")):
            ours = partial(ol.export, ads, path)
            report(f"export to {path.suffix}, a decision", ours, peer, 2, per=rows, turns=3)
            peak = int(python("-c", PEAK, url, path)) / 1e3
            print(f"  peak memory {peak:.0f} MB (target under {MOST_MEGABYTES} MB at any size)")
        ads.choose_many(rows)
        print(f"Whole commands, with {rows:,} settled and {rows:,} open (target under 3 s):")
        for command in ["list"], ["status", "ads"], ["doctor"], ["backup", "ads", directory]:
            took = seconds(partial(python, "-m", "onlinelin", *command, "--url", url))
            print(f"  {command[0]:8}{took:5.2f} s")


if __name__ == "__main__":
    main()
