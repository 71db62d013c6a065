"""Traffic whose true outcomes are known, for a learner that reads a test's clock."""


def serve(learner, clock, seconds, size=10):
    """Each second, `size` decisions. The first fifth are clicked at once, and the rest never."""
    ids = []
    for _ in range(seconds):
        clock.now += 1
        learner.status()  # A handle learns the time from its store.
        batch = learner.choose_many(size)
        learner.observe_many([-1.0] * (size // 5), batch[: size // 5])
        ids += batch.ids
    return ids


def idle(learner, clock, seconds):
    for _ in range(seconds):
        clock.now += 1
        learner.status()
