"""Many processes, one learner."""

import os
import random
import subprocess
import sys
import time
from collections import Counter

import pytest

import onlinelin as ol
from tests.servers import eventually
from tests.stores import crew
from tests.stores.crew import processes
from tests.stores.drivers import LONG, PATIENT, counts, logged, make, model


def test_eight_processes_settle_one_anothers_decisions_exactly_once(lasting_url):
    make(lasting_url)
    rounds = 500 if LONG or lasting_url.startswith("redis") else 60
    inboxes, results = [processes.Queue() for _ in range(8)], processes.Queue()
    shared = rounds, inboxes, processes.Barrier(8), results
    for number in range(8):
        arguments = lasting_url, number, *shared
        processes.Process(target=crew.settle_the_next_workers, args=arguments, daemon=True).start()
    outcomes, models = zip(*(results.get(timeout=3 * PATIENT) for _ in range(8)), strict=True)

    told = [pair for worker in outcomes for pair in worker]
    total, twice = 8 * rounds, 8 * len(range(0, rounds, 3))
    assert Counter(outcome for _, outcome in told) == {"applied": total, "duplicate": twice}
    assert len({id for id, outcome in told if outcome == "applied"}) == total
    assert len(logged(lasting_url)) == len(set(logged(lasting_url))) == total
    with ol.connect(lasting_url, "ads", timeout=PATIENT) as ads:
        assert (counts(ads), ads.status().duplicate) == ((total, total, 0), twice)
        assert set(models) == {model(ads)}


def test_workers_killed_in_mid_call_lose_and_double_nothing(lasting_url, tmp_path):
    make(lasting_url, retention=2**40)
    diary, pauses, kills = tmp_path / "diary", random.Random(0), 100 if LONG else 8
    diary.touch()
    for _ in range(kills):
        worker = processes.Process(target=crew.play_until_killed, args=(lasting_url, diary))
        size = diary.stat().st_size
        worker.start()
        try:
            eventually(lambda size=size: diary.stat().st_size > size + 100)
            time.sleep(pauses.random() / 100)
        finally:
            worker.kill()
            worker.join()

    noted = [line.split() for line in diary.read_text().splitlines() if len(line) >= 40]
    assert {word for word, _ in noted} == {"chosen", "applied"}
    chosen, applied = ([id for w, id in noted if w == word] for word in ("chosen", "applied"))
    with ol.connect(lasting_url, "ads", timeout=PATIENT) as ads:
        assert set(ads.observe_many([0.5] * len(applied), applied)) == {"duplicate"}
        assert set(ads.observe_many([0.5] * len(chosen), chosen)) <= {"applied", "duplicate"}
        assert ads.status().observed == len(chosen) == len(set(logged(lasting_url)))
        assert len(logged(lasting_url)) == len(chosen)
        assert ads.status().open <= kills  # Recorded, and its worker died before it could say so.


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("flush_every", [None, 3600])
def test_a_forked_handle_is_a_worker_of_its_own(lasting_url, flush_every):
    make(lasting_url)
    with ol.connect(lasting_url, "ads", flush_every=flush_every, timeout=PATIENT) as ads:
        ads.observe(0.5, ads.choose())
        children = []
        for _ in range(2):
            if not (child := os.fork()):
                try:
                    ads.observe_many([0.5] * 10, ads.choose_many(10))
                    ads.observe(0.5, ads.choose())
                    ads.close()
                finally:
                    os._exit(0)
            children.append(child)
        ads.observe(0.5, ads.choose())
        for child in children:
            os.waitpid(child, 0)
        assert (counts(ads), ads.status().duplicate) == ((24, 24, 0), 0)
    assert len({key[8:] for key in logged(lasting_url)}) == 24


def test_a_buffer_is_sent_when_the_program_ends_without_closing_it(redis_url):
    make(redis_url)
    program = f"""if True:
        import asyncio, onlinelin as ol
        ads = ol.connect({redis_url!r}, "ads", flush_every=3600, timeout=60)
        ads.observe(0.5, ads.choose())
        async def main():
            ads = await ol.connect_async({redis_url!r}, "ads", flush_every=3600, timeout=60)
            await ads.observe(0.5, await ads.choose())
        asyncio.run(main())
    """
    subprocess.run([sys.executable, "-c", program], check=True)
    assert len(logged(redis_url)) == 2
