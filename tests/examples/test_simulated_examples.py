import re
import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
ROUTING = EXAMPLES.parents[1] / "shared/data/llm_routing/routellm_correctness.csv"


def printed(name, capsys):
    """The first figure of each line: those of the baselines, and then the learner's."""
    runpy.run_path(str(EXAMPLES / name))
    return map(float, re.findall(r"^[^:]+: ([\d.]+)", capsys.readouterr().out, re.MULTILINE))


def test_ad_allocation_wins_more_clicks_than_uniform_play(capsys):
    uniform, learned = printed("ad_allocation.py", capsys)
    assert learned > 1.25 * uniform


def test_routing_is_quicker_than_uniform_play(capsys):
    uniform, learned = printed("routing.py", capsys)
    assert learned < uniform - 8


def test_backbone_routes_are_quicker_than_the_shortest_path(capsys):
    shortest, learned = printed("backbone.py", capsys)
    assert learned < shortest - 30


@pytest.mark.parametrize("table", [None, ROUTING], ids=["simulated", "recorded"])
def test_routing_questions_beats_either_model_alone(table, capsys, monkeypatch):
    if table and not table.exists():
        pytest.skip("The public routing table is not here.")
    monkeypatch.setattr(sys, "argv", ["model_routing.py", *([str(table)] if table else [])])
    small, large, routed = printed("model_routing.py", capsys)
    assert routed < min(small, large)
