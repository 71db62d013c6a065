"""Choose an ad for each visit, and learn from the clicks. A miss is never reported.

To share the learner among workers, replace `ol.Learner(ads, ...)` with
`ol.create("redis://localhost", "ads", ads, ..., exist_ok=True)`, without `seed` and `clock`.
"""

from collections import Counter

import onlinelin as ol

VISITS = 20_000
# Each ad's features: is it a video, does it show a price, does it offer free shipping?
FEATURES = {
    "plain": [0, 0, 0],
    "price": [0, 1, 0],
    "shipping": [0, 0, 1],
    "video": [1, 0, 0],
    "video with price": [1, 1, 0],
    "video with shipping": [1, 0, 1],
}
ads = ol.Arms(list(FEATURES), features=list(FEATURES.values()))
# This stands in for your visitors, who tire of an ad that they keep seeing.
visitors = ol.environments.AdFatigue([0.04, 0.02, 0.14, 0.16, 0.14, 0.26], 0.3, actions=ads)


def serve(algorithm):
    show, clicks, second = visitors.play(seed=0), Counter(), 0
    learner = ol.Learner(
        ads,
        algorithm,
        loss_range=(-1, 0),  # A click is a loss of -1.
        wait=5,  # With no click after this many seconds,
        missing_loss=0.0,  # the ad counts as a miss.
        seed=0,
        clock=lambda: second,  # Leave this out to use real time.
    )
    for _ in range(VISITS):
        second += 1
        decision = learner.choose()
        if show(decision.action):
            # Put `decision.id` in the ad's link, and do this in the click handler.
            learner.observe(-1.0, decision.id)
            clicks[decision.action] += 1
    return clicks


for name, algorithm in {"uniform": ol.Uniform(), "linear Exp3": ol.LinearExp3()}.items():
    clicks = serve(algorithm)
    print(f"{name}: {clicks.total()} clicks, most on {max(clicks, key=clicks.get)!r}")
