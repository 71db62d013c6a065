"""`onlinelin evaluate`: fixed policies against the one that made a log."""

from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from onlinelin.cli import judging
from onlinelin.cli.operating import Json, show
from onlinelin.errors import InvalidInput

if TYPE_CHECKING:
    from onlinelin.evaluation.log import Log
    from onlinelin.evaluation.policies import Policy
    from onlinelin.evaluation.result import Evaluation

MOST_ACTIONS_SHOWN = 10
POLICY_HELP = (
    "'uniform', an action to play always, or shares such as red=0.8,blue=0.2. May be repeated. "
    f"Without it: uniform, and each action if there are at most {MOST_ACTIONS_SHOWN}."
)


def evaluate(
    command: Context,
    log: judging.LogFile,
    policy: Annotated[list[str] | None, Option(help=POLICY_HELP)] = None,
    action: judging.Action = None,
    probability: judging.Probability = None,
    loss: judging.Loss = None,
    reward: judging.Reward = None,
    weight: judging.Weight = None,
    context: judging.Context = None,
    feature: judging.Feature = None,
    no_features: judging.NoFeatures = False,
    loss_range: judging.LossRange = None,
    uniform: judging.Uniform = False,
    skip_bad_rows: judging.SkipBadRows = False,
    confidence: judging.Confidence = 0.95,
    as_json: Json = False,
) -> None:
    """Estimate what fixed policies would have scored on a log, and whether they beat it."""
    from onlinelin.evaluation import estimators

    with judging.reading(command.params) as (data, status):
        policies = dict(_policy(text, data) for text in policy) if policy else _defaults(data)
        each = 1 - (1 - confidence) / len(policies)
        results: dict[str, Evaluation] = {}
        for name, choice in policies.items():
            status.update(f"Policy {len(results) + 1} of {len(policies)} on {data.rows:,} rows")
            results[name] = estimators.evaluate(data, choice, confidence=each)

    found = [{"policy": name, **judging.findings(result)} for name, result in results.items()]
    document = judging.overview(data, confidence) | {"policies": found}
    show(document, as_json, judging.verdicts(data, "Policy", results, confidence))


def _defaults(log: "Log") -> dict[str, "Policy"]:
    shown = log.actions if log.kind == "arms" and len(log.actions) <= MOST_ACTIONS_SHOWN else ()
    return {"uniform": "uniform", **{f"always {name}": {name: 1.0} for name in shown}}


def _policy(text: str, log: "Log") -> tuple[str, "Policy"]:
    if text == "uniform":
        return text, "uniform"
    if "=" not in text or text in map(str, log.actions):
        return f"always {text}", {text: 1.0}
    try:
        shares = (part.rsplit("=", 1) for part in text.split(","))
        return text, {name.strip(): float(share) for name, share in shares}
    except ValueError:
        raise InvalidInput(f"--policy {text!r} is not of the form red=0.8,blue=0.2.") from None


COMMANDS = [evaluate]
