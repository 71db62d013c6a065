import re
import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def printed(name, capsys):
    """The first figure for uniform play, and that for the learner."""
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
