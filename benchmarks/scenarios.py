"""How the default copes with what live traffic does. The tests assert on the same scenarios."""

from collections import deque
from heapq import heappop, heappush

import numpy as np

import onlinelin as ol

LATENCIES = [20.0, 30.0, 35.0, 40.0, 50.0]
BALLS = [{"d": 2}, {"d": 8}, {"d": 32}, {"d": 8, "offset": 0}, {"d": 8, "phases": 4}]


def click_regret(seed, *, prompt, rounds=60_000, wait=5_000):
    """One decision a second on 20 ads. A miss is known only after `wait`; a click comes within
    minutes if `prompt`, and otherwise just as late as a miss.
    """
    rng, now, clicks = np.random.default_rng(seed), 0.0, []
    rates = rng.uniform(0.01, 0.04, 20)
    ads = ol.Learner(range(20), seed=seed, wait=wait, missing_loss=0, clock=lambda: now)
    regret, delays = 0.0, rng.exponential(120, rounds) if prompt else np.full(rounds, wait - 1)
    for t, (coin, delay) in enumerate(zip(rng.random(rounds), delays, strict=True)):
        now = float(t)
        while clicks and clicks[0][0] <= now:
            ads.observe(-1, heappop(clicks)[2])
        decision = ads.choose()
        if coin < rates[decision.action]:
            heappush(clicks, (now + delay, t, decision))
        regret += rates.max() - rates[decision.action]
    return regret


def route(router, means, noise, until=None):
    """Serve a request for each noise. With `until`, stop when it holds and give the count."""
    for served, factor in enumerate(noise):
        if until and until(router.probabilities()):
            return served
        router.observe(means[router.choose().action] * factor)
    return np.inf


def outage(seed, length=1_000):
    """The requests until the best backend, ten times slower, is under 20%; and until it is back
    over 50% once it has recovered.
    """
    noise = np.random.default_rng(seed).lognormal(0, 0.5, 22_000 + length).tolist()
    router, slow = ol.Learner(range(5), seed=seed), [10 * LATENCIES[0], *LATENCIES[1:]]
    route(router, LATENCIES, noise[:2_000])
    left = route(router, slow, noise[2_000 : 2_000 + length], lambda shares: shares[0] < 0.2)
    route(router, slow, noise[2_000 + min(left, length) : 2_000 + length])
    return left, route(router, LATENCIES, noise[2_000 + length :], lambda shares: shares[0] > 0.5)


def outlier(seed, features=None):
    """The best backend's share of the 500 requests before one loss a million times the usual, and
    of those from 1,500 to 2,000 after it.
    """
    router = ol.Learner(ol.Arms(range(5), features), seed=seed)
    noise, chosen = np.random.default_rng(seed).lognormal(0, 0.5, 7_000), []
    noise[5_000] = 1e6
    for factor in noise:
        chosen.append(router.choose().action)
        router.observe(LATENCIES[chosen[-1]] * factor)
    return chosen[4_500:5_000].count(0) / 500, chosen[-500:].count(0) / 500


def newcomer(seed, earlier):
    """The rounds until a better arm, added after `earlier` rounds, has led for 100 in a row; and
    the old arms in order of their shares, before and after.
    """
    rng, means = np.random.default_rng(seed), np.array([0.3, 0.4, 0.5, 0.6, 0.2])
    learner = ol.Learner(range(4), seed=seed)
    for size in [100] * (earlier // 100):
        batch = learner.choose_many(size)
        learner.observe_many(rng.random(size) < means[batch.actions], batch)

    def ranking():
        shares = learner.probabilities(range(4))
        return sorted(range(4), key=shares.get, reverse=True)

    before, leads = ranking(), deque([False], 100)
    learner.add_arm(4)
    for rounds in range(50_000):
        if all(leads):
            return rounds - 100, before, ranking()
        learner.observe(float(rng.random() < means[learner.choose().action]))
        leads.append(learner.probabilities()[4] > 0.5)
    return np.inf, before, ranking()


def ball_regret(seed, algorithm=None, *, phases=1, d=8, offset=0.3, rounds=20_000):
    """Against the best point of each phase. A loss is offset + a.y + noise, where the length of y
    and the reach of the noise share what is left of BallFTRL's range of [-1, 1].
    """
    rng, reach = np.random.default_rng(seed), (1 - offset) / 2
    learner, regret = ol.Learner(ol.Ball(d), algorithm, seed=seed), 0.0
    for y in rng.normal(size=(phases, d)):
        y *= reach / np.linalg.norm(y)
        for noise in rng.uniform(-reach, reach, rounds // phases):
            loss = learner.choose().action @ y
            learner.observe(offset + loss + noise)
            regret += loss + reach
    return regret


def main():
    seeds = range(9_000, 9_020)
    prompt, late = (np.mean([click_regret(s, prompt=p) for s in seeds]) for p in (True, False))
    print(f"Prompt clicks, late misses: {prompt / late:.2f}x the regret of both late (target 1.25)")
    for length in 1_000, 20_000:
        left, back = np.median([outage(seed, length) for seed in seeds], axis=0)
        print(f"An outage of {length:,}: left in {left:.0f} (target 100), back in {back:.0f}")
    before, after = np.mean([outlier(seed) for seed in seeds], axis=0)
    print(f"A millionfold loss: the best arm has {before:.1%} before and {after:.1%} after")
    old, fresh = ([newcomer(seed, earlier) for seed in seeds] for earlier in (10**6, 0))
    print(
        f"An arm added after a million rounds leads in {np.median([run[0] for run in old]):.0f}; "
        f"in a fresh learner, {np.median([run[0] for run in fresh]):.0f} (target: at most twice); "
        f"the old arms keep their order in {sum(run[1] == run[2] for run in old)} of {len(old)}"
    )
    for world in BALLS:
        ours, plain, baseline = (
            np.mean([ball_regret(seed, spec, **world) for seed in seeds])
            for spec in (None, ol.BallFTRL(), ol.BallFTRL(baseline=True))
        )
        print(
            f"The ball, {world}: {ours / plain:.2f}x BallFTRL (target 0.5), "
            f"{ours / baseline:.2f}x with its baseline"
        )


if __name__ == "__main__":
    main()
