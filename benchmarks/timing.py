"""Timing on a noisy machine: contenders take turns, and ratios are taken within each turn."""

import statistics
import time
from collections.abc import Callable

Work = Callable[[], object]


def seconds(work: Work, calls: int = 1) -> float:
    """The mean time of one call."""
    start = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - start) / calls


def race(*contenders: Work, turns: int = 9, turn_seconds: float = 0.05) -> list[list[float]]:
    """For each contender, its seconds per call in each turn, after a warm-up."""
    calls = []
    for work in contenders:
        work()
        calls.append(max(1, round(turn_seconds / seconds(work))))
    turn_times = [list(map(seconds, contenders, calls)) for _ in range(turns)]
    return [list(times) for times in zip(*turn_times, strict=True)]


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def report(
    label: str, ours: Work, peers: dict[str, Work], target: float, per: int = 1, turns: int = 9
) -> float:
    """Print how many times faster we are than the fastest peer. One call does `per` rounds."""
    mine, *theirs = race(ours, *peers.values(), turns=turns)
    name, best = min(zip(peers, theirs, strict=True), key=lambda peer: statistics.median(peer[1]))
    ratio = statistics.median(peer / own for peer, own in zip(best, mine, strict=True))
    own, peer = (statistics.median(times) / per * 1e6 for times in (mine, best))
    times = f"{label:44}{own:9.2f} µs  {name:18}{peer:9.2f} µs"
    print(f"{times} {ratio:6.1f}x  (target {target}x, {verdict(ratio >= target)})")
    return ratio
