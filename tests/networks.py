"""Small networks and slates, and every action of each by brute force."""

from itertools import combinations, pairwise

import networkx as nx
import numpy as np

import onlinelin as ol

# Paths of one to four links, and a dead end.
LINKS = [tuple(link) for link in ["sa", "sb", "st", "ab", "ac", "bc", "bt", "ct", "ax"]]


def dag():
    return ol.Paths(LINKS, "s", "t")


def mesh():
    return ol.Paths(LINKS, "s", "t", directed=False)


def page():
    return ol.Slates(list("abcdef"), 3)


def grid(side):
    graph = nx.grid_2d_graph(side, side)
    return ol.Paths(list(graph.edges), (0, 0), (side - 1, side - 1))


def units_of(actions, action):
    """The numbers of an action's links or items."""
    return list(map(actions.number, pairwise(action) if isinstance(actions, ol.Paths) else action))


def listing(actions):
    """Every action, and a matrix with its row of zeros and ones."""
    if isinstance(actions, ol.Slates):
        every = list(combinations(actions.items, actions.size))
    else:
        graph = (nx.DiGraph if actions.directed else nx.Graph)(list(actions.links))
        every = list(map(tuple, nx.all_simple_paths(graph, actions.source, actions.target)))
    matrix = np.zeros((len(every), actions.units))
    for row, action in zip(matrix, every, strict=True):
        row[units_of(actions, action)] = 1
    return every, matrix


def reported(learner, draws, eligible=None):
    """For each action drawn: the probability that was reported, and its frequency."""
    batch = learner.choose_many(draws, eligible)
    chances = dict(zip(batch.actions, batch.probabilities, strict=True))
    counts = dict.fromkeys(chances, 0)
    for action in batch.actions:
        counts[action] += 1
    return {action: (chances[action], counts[action] / draws) for action in chances}
