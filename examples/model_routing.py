"""Send each question to a small or a large language model: python model_routing.py [TABLE.csv]

A row of the table is a question: its `task`, its `prompt_chars`, and then 1 or 0 for whether the
small and the large model answered it correctly. Without a table, the questions are simulated.
"""

import csv
import random
import sys

import onlinelin as ol

PRICES = {"small": 0.0, "large": 0.15}  # In wrong answers.
rng = random.Random(0)


def recorded(path):
    with open(path, newline="") as file:
        _, *rows = csv.reader(file)
    return [(task, int(length), int(small), int(large)) for task, length, small, large in rows]


def simulated():
    skills = {"chat": (0.9, 0.92), "code": (0.5, 0.9), "law": (0.6, 0.65), "maths": (0.3, 0.8)}
    for task in rng.choices(list(skills), k=10_000):
        length, (small, large) = rng.randint(50, 2_000), skills[task]
        yield task, length, rng.random() < small - length / 20_000, rng.random() < large


questions = recorded(sys.argv[1]) if sys.argv[1:] else list(simulated())
rng.shuffle(questions)
router = ol.Learner(list(PRICES), ol.SquareCB(), seed=0)
totals = dict.fromkeys([*PRICES, "routed"], 0.0)
for task, length, *correct in questions:
    losses = {
        model: 1 - right + PRICES[model] for model, right in zip(PRICES, correct, strict=True)
    }
    decision = router.choose(context={"task": task, "characters": length})
    router.observe(losses[decision.action], decision)  # The router sees only the model it asked.
    for name, loss in (losses | {"routed": losses[decision.action]}).items():
        totals[name] += loss
for name, total in totals.items():
    print(f"{name}: {total / len(questions):.3f} wrong answers a question, with the price")
