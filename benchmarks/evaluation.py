"""Evaluating, replaying and reading logs, beside vw-estimators and Vowpal Wabbit.

python -m benchmarks.evaluation          speed, and the memory that 5 million rows take
python -m benchmarks.evaluation --huge   the memory that 100 million rows take (4 GB of disk)
"""

import argparse
import gzip
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

import onlinelin as ol
from benchmarks.timing import race, report, seconds

ROWS = 1_000_000
DESCRIBED_ROWS = 50_000  # In logs that describe the request and each candidate on every row.
ARMS = range(1, 11)


def ten_arms(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    action = rng.choice(ARMS, rows, p=np.array(ARMS) / sum(ARMS))
    loss = 0.0 - (rng.random(rows) < 0.02 * action)
    return pl.DataFrame({"action": action, "probability": action / sum(ARMS), "loss": loss})


def write_lines(rows: pl.DataFrame, line: pl.Expr, path: Path) -> None:
    rows.select(line).write_csv(path, include_header=False, quote_style="never")


def write_plain_logs(folder: Path) -> None:
    rows = ten_arms(ROWS)
    rows.write_parquet(folder / "log.parquet")
    rows.write_csv(folder / "log.csv")
    rows.write_ndjson(folder / "log.jsonl")
    (folder / "log.csv.gz").write_bytes(gzip.compress((folder / "log.csv").read_bytes(), 1))
    write_lines(rows, pl.format("{}:{}:{} |", "action", "loss", "probability"), folder / "log.vw")


def write_described_logs(folder: Path) -> None:
    """Each request has a number and a category, and each of ten candidates has an id."""
    rng = np.random.default_rng(1)
    rows = ten_arms(DESCRIBED_ROWS).with_columns(
        age=rng.random(DESCRIBED_ROWS), city=rng.choice(["rome", "oslo", "lima"], DESCRIBED_ROWS)
    )
    action, label = pl.col("action"), pl.format("0:{}:{}", "loss", "probability")
    shared = pl.format("shared |user age:{} city={}\n", "age", "city")
    lines = (pl.when(action == k).then(label).fill_null("") + f" |item id={k}\n" for k in ARMS)
    write_lines(rows, pl.concat_str(shared, *lines), folder / "blocks.vw")

    ranking = pl.concat_list((action + shift - 1) % len(ARMS) + 1 for shift in range(len(ARMS)))
    candidates = pl.concat_list(pl.struct(item=pl.struct(id=pl.lit(str(k)))) for k in ARMS)
    context = pl.struct(user=pl.struct("age", "city"), _multi=candidates)
    events = rows.select(_label_cost="loss", a=ranking, p=ranking / sum(ARMS), c=context)
    events.write_ndjson(folder / "log.dsjson")


def evaluating() -> None:
    from estimators.bandits import cs, gaussian

    rows = ten_arms(ROWS)
    columns = {column.name: column.to_numpy() for column in rows}
    pairs = rows.select("probability", -pl.col("loss")).rows()
    log, matrix = ol.Log.from_arrays(**columns), np.full((ROWS, len(ARMS)), 0.1)

    def peer(kind: type) -> None:
        interval = kind()
        for probability, reward in pairs:
            interval.add_example(probability, reward, 0.1)
        interval.get()

    print("evaluate, with every estimate: time for a row, of a million")
    for label, ours in {
        "a fixed policy": lambda: ol.evaluate(log),
        "with Log.from_arrays": lambda: ol.evaluate(ol.Log.from_arrays(**columns)),
        "an (n, 10) array as the policy": lambda: ol.evaluate(log, matrix),
    }.items():
        report(label, ours, {"vw Gaussian": partial(peer, gaussian.Interval)}, 5, ROWS, turns=5)
    anytime = {"vw anytime-valid": partial(peer, cs.Interval)}
    report("the anytime-valid interval", lambda: ol.evaluate(log), anytime, 50, ROWS, turns=1)


def replaying(folder: Path) -> None:
    from vowpalwabbit import Workspace

    def peer(name: str, options: str, rows: int) -> None:
        """Given a file, it parses and learns in C++, with no call from Python for each row."""
        workspace = Workspace(arg_list=[*options.split(), "--quiet", "-d", str(folder / name)])
        assert workspace.get_weighted_examples() == rows
        workspace.finish()

    def ours(name: str) -> None:
        ol.replay(ol.read_log(folder / name))

    print("\nread_log and replay, against Vowpal Wabbit learning from its own text: time for a row")
    plain = {"--cb_explore": partial(peer, "log.vw", "--cb_explore 10", ROWS)}
    for name in "log.parquet", "log.csv", "log.vw":
        report(name, partial(ours, name), plain, 10, ROWS, turns=2)
    options = "--cb_explore_adf --squarecb -q ui"
    featured = {"--squarecb": partial(peer, "blocks.vw", options, DESCRIBED_ROWS)}
    report("blocks.vw, with features", partial(ours, "blocks.vw"), featured, 10, DESCRIBED_ROWS, 2)


def reading(folder: Path) -> None:
    print("\nread_log")
    plain = [(f"log.{end}", True) for end in ("parquet", "csv", "csv.gz", "jsonl", "vw")]
    described = [(name, wanted) for name in ("log.dsjson", "blocks.vw") for wanted in (True, False)]
    for cases, rows in (plain, ROWS), (described, DESCRIBED_ROWS):
        for name, features in cases:
            (times,) = race(partial(ol.read_log, folder / name, features=features), turns=3)
            label = name if features else f"{name}, features=False"
            print(f"{label:44}{rows / median(times):12,.0f} rows a second")


# The peak is read from the process's own accounts: getrusage would include its parent's.
FROM_FILE = """
import pathlib, re, sys
import onlinelin as ol
getattr(ol, sys.argv[1])(ol.read_log(sys.argv[2]))
peak = re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]
print(f"{int(peak) / 1024:6.0f} MB at the peak", end="")
"""


def memory(folder: Path, millions: int) -> None:
    """Each run has a process of its own. Linux only."""
    print(f"\n{millions} million rows from a file, with start-up")
    rows = pl.concat([ten_arms(1_000_000).lazy()] * millions)
    for name, write in ("long.parquet", rows.sink_parquet), ("long.csv", rows.sink_csv):
        write(folder / name)
        for verb in "evaluate", "replay":
            print(f"{f'{verb} {name}':44}", end="", flush=True)
            command = [sys.executable, "-c", FROM_FILE, verb, folder / name]
            print(f"{seconds(partial(subprocess.check_call, command)):8.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--huge", action="store_true")
    huge = parser.parse_args().huge
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not huge:
            write_plain_logs(folder)
            write_described_logs(folder)
            evaluating()
            replaying(folder)
            reading(folder)
        memory(folder, 100 if huge else 5)


if __name__ == "__main__":
    main()
