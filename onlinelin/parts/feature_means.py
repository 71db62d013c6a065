"""The default for arms with features: loss = intercept + features . theta + a residual + noise.

Each arm has its own residual, so the best is found even where features mislead. The statistics
are each arm's plays and average, which do not depend on the basis. See `watch` for the rest.
"""

import math
from typing import NamedTuple

import numpy as np

from onlinelin.parts.compiled import Floats, Learned, part
from onlinelin.parts.kernel import Ticket
from onlinelin.parts.moments import Moments, moments
from onlinelin.parts.potentials import SimplexPotential
from onlinelin.parts.vectors import add_multiple, dot, exp_of_negative
from onlinelin.parts.watch import FLAT, SIGNAL, Watch, prior_variance

# A first guess at the variance that features miss. Results are flat from 0.01 to 0.04.
_RESIDUAL = 0.03
# The score for each unit of z squared. The posterior's own 0.5 explores too much.
_GREED = 1.5
# An arm turns best unseen with chance _HAZARD / (k^2 (age + _HAZARD_AGE)) a round. More recovers
# sooner, and costs regret when nothing changes.
_HAZARD, _HAZARD_AGE = 0.25, 50
# The most that an arm is ever ruled out by, so that no probability rounds to zero.
_CEILING = 40.0

_COEFFICIENT, _OWN = range(2)


@part
class FeatureMeans(NamedTuple):
    """`second` has a column for each arm and then one for each coefficient, which is its prior."""

    potential: SimplexPotential
    watch: Watch
    plays: Learned
    averages: Learned
    # Minus the log odds that an arm is, whatever the model says, as good as the leader.
    ruled_out: Learned
    means: Learned
    variances: Learned  # Of the means, in units of the noise.
    priors: Learned
    second: Moments
    weights: Floats
    leverage: Floats
    scores: Floats

    def note_width(self) -> int:
        return 0

    def distribute(self, ticket: Ticket, available: Floats, out: Floats) -> None:
        best, noise = 1e300, self.watch.noise_variance()
        for arm in range(len(out)):
            mean = self.means[arm]
            best = min(best, mean if available[arm] > 0 else 1e300)
        for arm in range(len(out)):
            gap = self.means[arm] - best
            z_squared = gap * gap / (noise * self.variances[arm] + 1e-300)
            self.scores[arm] = -min(_GREED * z_squared, self.ruled_out[arm]) if noise > 0 else 0.0
        self.potential.on_simplex(self.scores, available, out)

    def annotate(self, ticket: Ticket, arm: int, probabilities: Floats) -> None:
        pass

    def learn(self, ticket: Ticket, arm: int, loss: float) -> None:
        usable, loss = self.watch.admit(loss)
        if not usable:
            return
        error, noise = loss - self.means[arm], self.watch.noise_variance()
        if noise > 0:  # The log likelihood ratio of the arm's own mean to the leader's.
            gap = 0.0
            for other in range(len(self.means)):
                gap = max(gap, self.means[arm] - self.means[other])
            evidence = gap * (error + gap / 2) / (noise * (1 + self.variances[arm]))
            self.ruled_out[arm] = min(max(self.ruled_out[arm] + evidence, 0.0), _CEILING)
        if self.watch.alarmed(loss, error, self.variances[arm]):
            self.plays.fill(0.0)
            self.averages.fill(0.0)
            self.ruled_out.fill(_CEILING)
        else:
            self.plays[arm] += 1
            self.averages[arm] += (loss - self.averages[arm]) / self.plays[arm]
        elapsed = self.watch.refit_due(len(self.second.lower))
        if elapsed:
            self.age_by(elapsed)
            self.regress()
            self.add_residuals()

    def age_by(self, elapsed: float) -> None:
        arms, kept = len(self.plays), math.pow(self.watch.decay, elapsed)
        hazard = elapsed * _HAZARD / (arms * arms * (self.watch.losses_seen() + _HAZARD_AGE))
        for arm in range(arms):
            self.plays[arm] *= kept
            self.scores[arm] = exp_of_negative(-self.ruled_out[arm]) + hazard * self.watch.recovers
        for arm in range(arms):
            self.ruled_out[arm] = max(-math.log(self.scores[arm]), 0.0)

    def regress(self) -> None:
        """Put the fit from features alone into `means`, and its variance into `leverage`."""
        arms, weights = len(self.plays), self.weights
        weights.fill(1 / self.priors[_COEFFICIENT])
        weights[arms] = FLAT
        for arm in range(arms):
            weights[arm] = self.plays[arm] / (1 + self.plays[arm] * self.priors[_OWN])
            self.scores[arm] = weights[arm] * self.averages[arm]
        self.second.factorise(weights)
        self.second.leverages(self.leverage)
        self.means.fill(0.0)
        for i in range(len(self.second.solved)):
            whitened = self.second.solved[i]
            add_multiple(self.means, dot(self.scores, whitened), whitened)

    def add_residuals(self) -> None:
        """Let each arm's own average overrule its fit, and update the priors."""
        arms, prior, centre = len(self.plays), self.priors[_OWN], 0.0
        for arm in range(arms):
            centre += self.means[arm] / arms
        explained = missed = coefficients = residuals = 0.0
        for arm in range(arms):
            own, rest = prior * self.weights[arm], 1 / (1 + self.plays[arm] * prior)
            residual = own * (self.averages[arm] - self.means[arm])
            explained += (self.means[arm] - centre) ** 2
            missed += residual**2
            coefficients += self.weights[arm] * self.leverage[arm]
            residuals += own * (1 - self.weights[arm] * self.leverage[arm])
            self.means[arm] += residual
            self.variances[arm] = rest * (rest * self.leverage[arm] + prior)
        noise = self.watch.noise_variance()
        precision = 1 / noise if noise > 0 else 0.0
        explained *= precision * (len(self.second.lower) - 1) / arms
        self.priors[_COEFFICIENT] = prior_variance(explained, coefficients - 1, SIGNAL)
        self.priors[_OWN] = prior_variance(missed * precision, residuals, _RESIDUAL)

    def welcome(self, arm: int) -> None:
        """It is played as the leader is, until its losses say otherwise."""
        self.ruled_out[arm], self.means[arm] = 0.0, self.means[:arm].min()


def feature_means(potential: SimplexPotential, coordinates: Floats, watch: Watch) -> FeatureMeans:
    """`coordinates` are orthonormal. They are scaled here to a mean squared length of 1."""
    rank, arms = coordinates.shape
    columns = np.vstack([np.ones(arms), coordinates * math.sqrt(arms / rank)])
    second = moments(np.hstack([columns, np.eye(rank + 1)]))
    return FeatureMeans(
        potential,
        watch,
        plays=np.zeros(arms),
        averages=np.zeros(arms),
        ruled_out=np.full(arms, _CEILING),
        means=np.zeros(arms),
        variances=np.ones(arms),
        priors=np.array([SIGNAL, _RESIDUAL]),
        second=second,
        weights=np.zeros(arms + rank + 1),
        leverage=np.zeros(arms + rank + 1),
        scores=np.zeros(arms),
    )
