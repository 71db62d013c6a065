"""Other libraries as policies: `choose()` gives an arm's number, `update(arm, loss)` learns.

Losses lie in [0, 1]. Each runs on its own defaults, through its quickest documented interface;
a setting that has no default is named in its class. `features` has a row for each arm.
"""

import random

import numpy as np


class Gittins:
    """Its table has at least 16 slots for each arm and feature, so collisions are rare."""

    def __init__(self, k, seed, features=None):
        import gittins

        self.library, self.salt = gittins, str(seed)
        table = np.zeros((k, 0)) if features is None else features
        self.candidates = [
            (str(arm), {str(column): value for column, value in enumerate(row)})
            for arm, row in enumerate(table.tolist())
        ]
        self.model = gittins.create(bits=max(8, sum(table.shape).bit_length() + 4), horizon=3600.0)

    def choose(self):
        self.last = self.library.decide(self.model, {}, self.candidates, 0.0, self.salt)
        return self.last.chosen

    def update(self, arm, loss):
        self.library.learn(self.model, self.last.decision_id, 1 - loss, 0.0)


class RiverExp3:
    """With gamma = 0.1. Its weights overflow after some 7,000 rounds of full reward an arm."""

    def __init__(self, k, seed, features=None):
        from river import bandit

        self.arms, self.policy = list(range(k)), bandit.Exp3(gamma=0.1, seed=seed)

    def choose(self):
        return self.policy.pull(self.arms)

    def update(self, arm, loss):
        self.policy.update(arm, 1 - loss)


class RiverThompson(RiverExp3):
    """Its Beta posterior counts successes, so a fractional loss becomes a coin."""

    def __init__(self, k, seed, features=None):
        from river import bandit

        self.arms, self.policy = list(range(k)), bandit.ThompsonSampling(seed=seed)
        self.coin = random.Random(f"coin {seed}")

    def update(self, arm, loss):
        self.policy.update(arm, self.coin.random() >= loss)


class RiverUCB(RiverExp3):
    """With delta = 1, which is UCB1."""

    def __init__(self, k, seed, features=None):
        from river import bandit

        self.arms, self.policy = list(range(k)), bandit.UCB(delta=1, seed=seed)


class VowpalEpsilon:
    """`--cb_explore`, on rewards as negative costs. It leaves the draw to its caller."""

    def __init__(self, k, seed, features=None):
        from vowpalwabbit import Workspace

        self.vw = Workspace(f"--cb_explore {k} --quiet --random_seed {seed}")
        self.draws, self.arms = random.Random(f"draws {seed}"), range(k)
        self.parsed = self.vw.parse("|")

    def choose(self):
        self.chances = self.vw.predict(self.parsed)
        return self.draws.choices(self.arms, self.chances)[0]

    def update(self, arm, loss):
        self.vw.learn(f"{arm + 1}:{loss - 1}:{self.chances[arm]} |")


class Vowpal(VowpalEpsilon):
    """`--cb_explore_adf`, on rewards as negative costs. Only the labelled line is parsed again."""

    def __init__(self, k, seed, features=None, options=""):
        from vowpalwabbit import Workspace

        self.vw = Workspace(f"--cb_explore_adf {options} --quiet --random_seed {seed}")
        self.draws, self.arms = random.Random(f"draws {seed}"), range(k)
        self.lines = [f"|a arm{arm}" for arm in self.arms]
        if features is not None:
            self.lines = [
                "|a " + " ".join(f"x{column}:{value:.7g}" for column, value in enumerate(row))
                for row in features
            ]
        self.parsed = self.vw.parse(self.lines)

    def update(self, arm, loss):
        line = self.vw.parse(f"0:{loss - 1}:{self.chances[arm]} {self.lines[arm]}")
        self.vw.learn([*self.parsed[:arm], *line, *self.parsed[arm + 1 :]])
        self.vw.predict(line)  # Finishing an example without its own prediction crashes.
        self.vw.finish_example(line)


class VowpalSquareCB(Vowpal):
    def __init__(self, k, seed, features=None):
        super().__init__(k, seed, features, "--squarecb")


class MabwiserLinUCB:
    """One model for all arms: MABWiser has no action features, so they are its contexts."""

    def __init__(self, k, seed, features):
        from mabwiser.mab import MAB, LearningPolicy

        self.features, self.model = features, MAB([0], LearningPolicy.LinUCB(), seed=seed)
        self.model.fit([], [], features[:0])

    def choose(self):
        return int(np.argmax([row[0] for row in self.model.predict_expectations(self.features)]))

    def update(self, arm, loss):
        self.model.partial_fit([0], [1 - loss], self.features[[arm]])


class ContextualBanditsLinUCB:
    """One model for all arms, from the regression inside its LinUCB."""

    def __init__(self, k, seed, features):
        from contextualbandits.linreg import LinearRegression

        self.features, self.model = features, LinearRegression(method="sm", use_float=False)
        self.model.fit(features[:1], np.zeros(1))

    def choose(self):
        return int(self.model.predict_ucb(self.features).argmax())

    def update(self, arm, loss):
        self.model.partial_fit(self.features[[arm]], np.array([1.0 - loss]))
