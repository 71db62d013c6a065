import pytest

import onlinelin as ol
from onlinelin.cli.specs import parse_algorithm


@pytest.mark.parametrize(
    ("text", "spec"),
    [
        ("default", None),
        ("tsallis-inf", ol.TsallisINF()),
        (" Exp3IX(horizon=1_000) ", ol.Exp3IX(horizon=1000)),
        ("ftrl(potential=quadratic)", ol.FTRL(potential=ol.Quadratic())),
        ("FTRL(potential=Tsallis(exponent=75e-2))", ol.FTRL(potential=ol.Tsallis(exponent=0.75))),
        ("Fixed({'a-b': 1})", ol.Fixed({"a-b": 1})),
    ],
)
def test_a_spec_reads_as_it_does_in_python(text, spec):
    assert parse_algorithm(text) == spec


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Exp4", "'Exp4' is not one of: .*Exp3, Exp3IX"),
        ("Tsallis", "is not one of"),
        ("Exp3(horizon=0)", "horizon=0"),
        ("Exp3(horizon=", "Could not read"),
        ("Exp3(horizon=9**9**9)", "Could not read"),
        ("Exp3(horizon=print(1))", "'print' is not one of"),
        ("", "Could not read"),
    ],
)
def test_anything_else_is_refused_and_never_run(text, message):
    with pytest.raises(ol.InvalidInput, match=message):
        parse_algorithm(text)
