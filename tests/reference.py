"""The published algorithms in plain NumPy, written from their formulas. They share no code with
the package. Each gives the probability of an action, and then learns from it.
"""

from math import log, sqrt

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax


def inverse_power(scores, power):
    """The distribution (lam - scores) ** -power."""
    gaps = scores.max() - scores
    lam = brentq(lambda lam: ((lam + gaps) ** -power).sum() - 1, 0.99, len(gaps) + 1, xtol=1e-14)
    return (lam + gaps) ** -power


class KArmed:
    def __init__(self, name, k, n):
        self.name, self.k, self.n = name, k, n
        self.total, self.t, self.squares = np.zeros(k), 1, 0.0

    def eta(self):
        k, n, t = self.k, self.n, self.t
        if self.name == "LogBarrier":
            return sqrt((k * log(n / k) if n else k) / (1 + self.squares))
        if self.name == "TsallisINF":
            return sqrt(2 / n) if n else 1 / sqrt(t)
        arms = k + 1 if self.name == "Exp3IX" else k
        return sqrt(2 * log(arms) / (n * k)) if n else sqrt(log(k) / (t * k))

    def distribution(self):
        scores = -self.eta() * self.total
        power = {"TsallisINF": 2.0, "LogBarrier": 1.0}.get(self.name)
        return inverse_power(scores, power) if power else softmax(scores)

    def update(self, arm, loss):
        bias = self.eta() / 2 if self.name == "Exp3IX" else 0
        self.total[arm] += loss / (self.distribution()[arm] + bias)
        self.t += 1
        self.squares += loss**2


class LinearExp3:
    """For features of full rank that include the constant."""

    def __init__(self, features, design, n):
        self.features, self.design, self.n = features, design, n
        self.g = max(a @ np.linalg.solve(self.second(design), a) for a in features)
        self.total, self.t = np.zeros(len(features)), 1

    def second(self, p):
        return sum(weight * np.outer(a, a) for weight, a in zip(p, self.features, strict=True))

    def distribution(self):
        (k, d), g = self.features.shape, self.g
        if self.n:
            eta = min(1 / (2 * g), sqrt(log(k) / (self.n * (2 * g + d))))
        else:
            eta = min(1 / (4 * g), sqrt(log(k) / (2 * self.t * (2 * g + d))))
        return (1 - eta * g) * softmax(-eta * self.total) + eta * g * self.design

    def update(self, arm, loss):
        estimate = np.linalg.solve(self.second(self.distribution()), self.features[arm]) * loss
        self.total += self.features @ estimate
        self.t += 1


class BallFTRL:
    def __init__(self, d, n, baseline):
        self.d, self.n, self.baseline = d, n, baseline
        self.total, self.t, self.explored = np.zeros(d), 1, []

    def chance_of_exploring(self):
        d, n, t, bound = self.d, self.n, self.t, 2 if self.baseline else 1
        if n:
            eta = min(1 / (3 * d * bound), sqrt(log(n) / (3 * d * n)))
            radius = 1 - 2 * eta * d * bound
        else:
            eta, radius = min(1 / (2 * d * bound), sqrt(log(t + 1) / (2 * d * t))), 1
        return max(1 - radius, 1 / (1 + eta * np.linalg.norm(self.total)))

    def probability(self, action):
        h, length = self.chance_of_exploring(), np.linalg.norm(self.total)
        greedy = length > 0 and np.allclose(action, -self.total / length, rtol=0, atol=1e-9)
        return (1 - h) * greedy + h / (2 * self.d) * (np.count_nonzero(action) == 1)

    def update(self, action, loss, explored):
        if explored:
            centred = loss
            if self.baseline:
                centred = loss - np.mean(self.explored) if self.explored else 0.0
            self.total += self.d * action * centred / self.chance_of_exploring()
            self.explored.append(loss)
        self.t += 1
