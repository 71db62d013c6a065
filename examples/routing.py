"""Tune how four regions split their traffic between two links, from one latency a round."""

import numpy as np

import onlinelin as ol

ROUNDS = 20_000
REGIONS = ["us-east", "us-west", "europe", "asia"]
# An action moves each region's share of the second link away from one half.
shifts = ol.Ball(len(REGIONS), radius=0.5)
# This stands in for your network, in which the busier link slows down.
network = ol.environments.Congestion([-24, 18, -12, 6], slope=20, noise=2, actions=shifts)


def route(algorithm):
    change_in_latency = network.play(seed=0)
    learner = ol.Learner(shifts, algorithm, loss_range=(25, 75), seed=0)
    latencies, splits = [], []
    for _ in range(ROUNDS):
        decision = learner.choose()
        splits.append(0.5 + decision.action)  # Set your load balancer's weights to this,
        latencies.append(50 + change_in_latency(decision.action))  # and measure milliseconds.
        learner.observe(latencies[-1], decision)
    return np.mean(latencies), np.mean(splits[-1_000:], axis=0)


for name, algorithm in {"uniform": ol.Uniform(), "ball FTRL": ol.BallFTRL(baseline=True)}.items():
    latency, split = route(algorithm)
    shares = ", ".join(
        f"{region} {share:.0%}" for region, share in zip(REGIONS, split, strict=True)
    )
    print(f"{name}: {latency:.1f} ms; on the second link: {shares}")
