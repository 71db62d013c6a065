"""A live A/B test of learners, on any store.

Each replica of each variant is an ordinary shared learner, `name/variant/replica`. One more,
`name/experiment`, never chooses: its definition lists the variants, their shares and the number of
replicas. It is made last, so whoever finds it finds them all.
"""

import hashlib
import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from onlinelin import checks, limits
from onlinelin.actions import ActionSet, Arms
from onlinelin.algorithms import Algorithm
from onlinelin.algorithms.base import Range
from onlinelin.algorithms.baselines import Fixed
from onlinelin.algorithms.shares import distribution
from onlinelin.environments.player import setup_of
from onlinelin.errors import AlreadyExists, InvalidInput, NotFound
from onlinelin.operations.history import History, Stored
from onlinelin.serving.controls import Control, Controllable
from onlinelin.serving.decisions import Decision, Outcome
from onlinelin.serving.definition import CANCELLED, Actions, define
from onlinelin.serving.query import Context
from onlinelin.sharing.connecting import RETENTION, check_handle, connect, create, opened
from onlinelin.sharing.shared import SharedLearner
from onlinelin.sharing.store import TIMEOUT, Store
from onlinelin.simulation.comparing import named
from onlinelin.simulation.findings import Findings
from onlinelin.simulation.statistics import risk_of

# Every worker holds a copy of each.
MOST_LEARNERS = 200


@dataclass(frozen=True)
class Assignment:
    """A decision, and who made it. `probability` is the action's chance under that learner."""

    action: Any
    probability: float
    id: str  # URL-safe. It names the learner, so any worker can settle it.
    variant: str
    replica: int


class Experiment(Controllable[None]):
    """Splits users among learners. Get one from `Experiment.create` or `Experiment.connect`.

    Controls such as `pause` go to each learner in turn. `learners` lists their handles by variant.

    >>> import onlinelin as ol
    >>> variants = {"old": ol.Uniform(), "new": ol.Exp3()}
    >>> options = {"loss_range": (-1, 0), "wait": 1800, "missing_loss": 0.0}
    >>> test = Experiment.create("memory://", "banner", ["red", "blue"], variants, **options)
    >>> print(test.observe(-1, test.choose("user 17").id), test.report().winner)
    applied None
    >>> test.delete()
    """

    def __init__(
        self,
        url: str | Store,
        name: str,
        *,
        flush_every: float | None = None,
        timeout: float = TIMEOUT,
    ) -> None:
        self.name = name
        with opened(url, timeout) as store, ExitStack() as stack:
            listing = Stored(store, _listing(name)).standing().setup
            variants = listing.arms()
            assert variants.features is not None
            self.replicas = int(variants.features[0, 0])
            handle = partial(connect, store, flush_every=flush_every, timeout=timeout)
            self.learners: dict[str, list[SharedLearner]] = {
                str(variant): [
                    stack.enter_context(handle(f"{name}/{variant}/{replica}"))
                    for replica in range(self.replicas)
                ]
                for variant in variants.names
            }
            stack.pop_all()
        self._store, self._owned = store, store is not url
        self._variants = list(self.learners)
        self._handles = [handle for handles in self.learners.values() for handle in handles]
        each = listing.derived["weights"].repeat(self.replicas) / self.replicas
        self._edges: list[float] = each.cumsum()[:-1].tolist()

    @classmethod
    def connect(
        cls,
        url: str | Store,
        name: str,
        *,
        flush_every: float | None = None,
        timeout: float = TIMEOUT,
    ) -> Self:
        """A handle to an experiment that exists. The options are those of `connect`."""
        return cls(url, name, flush_every=flush_every, timeout=timeout)

    @classmethod
    def create(
        cls,
        url: str | Store,
        name: str,
        actions: Actions,
        variants: Mapping[str, Algorithm | None],
        *,
        loss_range: Range,
        wait: float,
        missing_loss: float | None,
        replicas: int = 1,
        shares: Mapping[str, float] | None = None,
        exist_ok: bool = False,
        min_probability: float = 0.0,
        retention: int = RETENTION,
        flush_every: float | None = None,
        timeout: float = TIMEOUT,
    ) -> Self:
        """Make a learner for each replica of each variant. Most options are those of `create`.

        Args:
            variants: Algorithms by name. None is the default algorithm.
            loss_range: Required, since no interval holds without it.
            replicas: Independent learners for each variant. Five or more can show that one
                algorithm is better; with one, the report is only about these runs.
            shares: Of the users, by variant. By default they are equal.
        """
        actions = actions if isinstance(actions, ActionSet) else Arms(actions)
        options: dict[str, Any] = {"loss_range": loss_range, "wait": wait}
        options |= {"missing_loss": missing_loss, "min_probability": min_probability}
        listed, split = _plan(named(variants), replicas, shares)
        _check(actions, variants.values(), options)
        learners = {f"{name}/{v}/{r}": variants[v] for v in variants for r in range(replicas)}
        for each in _listing(name), *learners:
            check_handle(each, flush_every)
        with opened(url, timeout) as store:
            make = partial(create, store, exist_ok=exist_ok, timeout=timeout)
            publish = partial(make, _listing(name), listed, split, wait=1, missing_loss=None)
            if _exists(store, name):
                if not exist_ok:
                    raise AlreadyExists(
                        f"The store already has an experiment named {name!r}, which was left "
                        "alone. Use Experiment.connect(), or pass exist_ok=True."
                    )
                publish().close()  # Refuses other variants before any learner is made for them.
                cls(store, name).close()  # A learner that has been lost must not start afresh.
            for learner, algorithm in learners.items():
                make(learner, actions, algorithm, retention=retention, **options).close()
            publish().close()
            experiment = cls(store, name, flush_every=flush_every, timeout=timeout)
        experiment._owned = store is not url
        return experiment

    def variant(self, user: str | int) -> str:
        """The variant that a user always gets. It depends on nothing but the two names."""
        return self._variants[self._place(user) // self.replicas]

    def _place(self, user: str | int) -> int:
        if not isinstance(user, str | int | np.integer) or user == "":
            raise InvalidInput(f"`user` must be an id, as text or an integer; got {user!r:.80}.")
        digest = hashlib.sha256(f"{self.name}/{user}".encode(errors="surrogatepass")).digest()
        return bisect_right(self._edges, int.from_bytes(digest[:6]) / 2**48)

    def choose(
        self,
        user: str | int,
        eligible: Iterable[Any] | None = None,
        *,
        key: str | int | None = None,
        context: Context | None = None,
        features: ArrayLike | None = None,
    ) -> Assignment:
        """Ask this user's learner for a decision. Where there are no users, give a request's id."""
        place = self._place(user)
        made: Decision = self._handles[place].choose(
            eligible, key=key, context=context, features=features
        )
        variant, replica = divmod(place, self.replicas)
        id = f"e{place}-{made.id}"
        return Assignment(made.action, made.probability, id, self._variants[variant], replica)

    def observe(self, loss: ArrayLike, decision: Assignment | str) -> Outcome:
        """Settle a decision that any worker made, in the learner that made it."""
        id = decision.id if isinstance(decision, Assignment) else decision
        if not isinstance(id, str):
            raise InvalidInput(f"Expected a decision or its id, after the loss; got {id!r:.80}.")
        parts = re.fullmatch(r"e([0-9]{1,3})-(.*)", id)
        if parts and int(parts[1]) < len(self._handles):
            return self._handles[int(parts[1])].observe(loss, parts[2])
        return self._handles[0].observe(loss, "")  # Counted as unknown.

    def cancel(self, decision: Assignment | str) -> Outcome:
        """Settle a decision that was never shown, and learn nothing from it."""
        return self.observe(CANCELLED, decision)

    def _control(self, control: Control) -> None:
        for handle in self._handles:
            handle._control(control)

    def report(self, confidence: float = 0.95) -> Findings:
        """Compare the variants on the decisions that are older than every open one."""
        risk = risk_of(confidence)
        for handle in self._handles:
            handle.flush()
        histories: dict[str, list[History]] = {
            variant: [Stored(self._store, handle.name) for handle in handles]
            for variant, handles in self.learners.items()
        }
        return Findings(self.name, histories, risk)

    def delete(self) -> None:
        """Remove the experiment and all its learners from the store, and close this handle."""
        for handle in self._handles:
            handle.close()
        for name in _listing(self.name), *(handle.name for handle in self._handles):
            self._store.delete(name)
        self.close()

    def close(self) -> None:
        """Send whatever is buffered, and let go of the store."""
        for handle in self._handles:
            handle.close()
        if self._owned:
            self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Experiment({self.name!r}, {self._variants}, replicas={self.replicas})"


def _listing(name: str) -> str:
    if not isinstance(name, str) or not name or "/" in name:
        raise InvalidInput(f"An experiment's name must be text with no slash; got {name!r:.80}.")
    return f"{name}/experiment"


def _exists(store: Store, name: str) -> bool:
    with suppress(NotFound):
        return Stored(store, _listing(name)).standing() is not None
    return False


def _plan(variants: Mapping[str, object], replicas: int, shares: Any) -> tuple[Arms, Fixed]:
    """The definition that lists the variants."""
    if len(variants) < 2:
        raise InvalidInput("An experiment needs at least two variants.")
    learners = checks.count(replicas, "`replicas`", least=1) * len(variants)
    limits.check("learners in an experiment", learners, MOST_LEARNERS)
    listed = Arms(variants, features=[replicas] * len(variants))
    split = Fixed(dict.fromkeys(variants, 1) if shares is None else shares)
    if not distribution(split.shares, listed, "`shares`", at_creation=True).all():
        raise InvalidInput("`shares` must give every variant some of the users.")
    return listed, split


def _check(
    actions: ActionSet, algorithms: Iterable[Algorithm | None], options: dict[str, Any]
) -> None:
    """Refuse a bad variant before any is made."""
    if options["loss_range"] is None:
        raise InvalidInput("An experiment needs `loss_range`, such as (-1, 0) for clicks.")
    for algorithm in algorithms:
        definition = define(actions, algorithm, **options)
        setup_of(definition).build()
        if definition.feedback.width != 1:
            raise InvalidInput(f"{algorithm!r} takes several losses; an experiment compares one.")
