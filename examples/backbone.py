"""Route across a backbone whose links congest, knowing only each request's end-to-end time."""

from collections import Counter
from itertools import pairwise

import numpy as np

import onlinelin as ol

REQUESTS = 10_000
# Milliseconds over each link while it is idle.
LINKS = {
    ("fra", "ams"): 7,
    ("fra", "par"): 9,
    ("fra", "lon"): 14,
    ("ams", "lon"): 8,
    ("par", "lon"): 8,
    ("ams", "nyc"): 78,
    ("lon", "nyc"): 68,
    ("par", "iad"): 79,
    ("nyc", "iad"): 6,
    ("nyc", "chi"): 18,
    ("iad", "chi"): 18,
    ("iad", "dal"): 28,
    ("chi", "dal"): 20,
    ("chi", "sea"): 42,
    ("chi", "sfo"): 47,
    ("dal", "sfo"): 39,
    ("sea", "sfo"): 17,
}
paths = ol.Paths(list(LINKS), "fra", "sfo", directed=False)


class Backbone:
    """This stands in for your network. A link queues as its share of recent requests grows."""

    def __init__(self):
        self.idle, self.load = np.array(list(LINKS.values())), np.zeros(len(LINKS))
        self.rng = np.random.default_rng(0)

    def send(self, path):
        links = [paths.number(link) for link in pairwise(path)]
        self.load *= 0.995
        self.load[links] += 0.005
        return sum(self.idle[links] + self.rng.exponential(2 / (1.08 - self.load[links])))


network, shortest = Backbone(), ("fra", "lon", "nyc", "chi", "sfo")
print(f"shortest path: {np.mean([network.send(shortest) for _ in range(REQUESTS)]):.1f} ms")

network, routes = Backbone(), ol.Learner(paths, seed=0)
latencies, taken = [], Counter()
for _ in range(REQUESTS):
    decision = routes.choose()
    latencies.append(network.send(decision.action))  # Send along this path, and time it.
    routes.observe(latencies[-1], decision)
    taken[decision.action] += 1
print(f"learned routes: {np.mean(latencies):.1f} ms, over {paths}")
for path, count in taken.most_common(4):
    print(f"  {count / REQUESTS:4.0%}  {' > '.join(path)}")
