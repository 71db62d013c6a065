"""A log of paths as a log of arms: one for each path that it holds, named like `fra>ams>sfo`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse

from onlinelin import limits
from onlinelin.errors import InvalidInput
from onlinelin.evaluation.batch import Batch, Codes, Ragged
from onlinelin.evaluation.log import Log
from onlinelin.evaluation.policies import Choice, Policy
from onlinelin.operations.batch import label


def paths_as_arms(log: Log) -> Log:
    """A path is eligible where each of its links is."""
    numbers: dict[tuple[int, ...], int] = {}
    for batch in log.batches():
        for path in _paths(batch):
            numbers.setdefault(path, len(numbers))
        limits.check("different paths", len(numbers), limits.ARMS)
    nodes = [tuple(log.actions[code] for code in path) for path in numbers]
    names = tuple(map(label, nodes))
    if len(set(names)) < len(names):
        raise InvalidInput("Two paths are spelled alike. Rename the nodes that contain '>'.")

    codes = {str(name): code for code, name in enumerate(log.actions)}
    unlisted = len(codes)  # Stands for the links that no row lists as eligible.
    links = [codes.get(label(link), unlisted) for path in nodes for link in pairwise(path)]
    starts = np.cumsum([0, *(len(path) - 1 for path in nodes)])
    uses = scipy.sparse.csr_array((np.ones(len(links)), links, starts), (len(nodes), unlisted + 1))

    def eligible(batch: Batch, chosen: Codes) -> Ragged:
        usable = (uses @ ~batch.eligible_mask(unlisted + 1).T).T == 0
        if not (allowed := usable[np.arange(len(batch)), chosen]).all():
            raise InvalidInput(
                f"eligible[{batch.start + allowed.argmin()}] leaves out a link of its path. Links "
                "are written like fra>ams. A log of slates needs a `marginals` column."
            )
        return Ragged(np.append(0, usable.sum(axis=1).cumsum()), action=usable.nonzero()[1])

    def source() -> Iterator[Batch]:
        for whole in log.batches():
            pieces = replace(log, source=[whole].copy)
            for batch in pieces.batches(width=1 if whole.eligible is None else sum(uses.shape)):
                chosen = np.array([numbers[path] for path in _paths(batch)])
                usable = batch.eligible and eligible(batch, chosen)
                yield replace(batch, action=chosen, eligible=usable)

    return replace(log, kind="arms", actions=names, source=source)


def over_paths(policy: Policy) -> Policy:
    """The same policy, for the log that `paths_as_arms` gives."""
    if callable(policy):
        return lambda batch: _named(policy(batch))
    return "uniform" if isinstance(policy, str) and policy == "uniform" else _named(policy)


def _named(choice: Any) -> Choice:
    if not isinstance(choice, Mapping):
        raise InvalidInput(
            'On a log of paths, a policy is "uniform", a dict from path to probability, or a '
            f"function that returns such a dict; got {choice!r:.80}."
        )
    return {label(path): chance for path, chance in choice.items()}


def _paths(batch: Batch) -> list[tuple[int, ...]]:
    assert batch.parts
    codes = batch.parts.action.tolist()
    return [tuple(codes[start:stop]) for start, stop in pairwise(batch.parts.starts.tolist())]
