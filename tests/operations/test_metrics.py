import pytest
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.parser import text_string_to_metric_families

import onlinelin as ol
from onlinelin.operations.metrics import Collector
from tests.operations.traffic import serve


def scraper(learners):
    registry = CollectorRegistry()
    registry.register(Collector(learners))

    def scrape():
        families = text_string_to_metric_families(generate_latest(registry).decode())
        return {
            (sample.name.removeprefix("onlinelin_"), *sorted(sample.labels.values())): sample.value
            for family in families
            for sample in family.samples
        }

    return scrape


def test_a_scrape_has_the_counts_of_every_learner_in_a_store(store, clock):
    odd = 'say "hi"\n'
    ads = ol.create(store, "ads", ["red", odd], wait=10, missing_loss=0.0, loss_range=(-1, 0))
    ads.pause(odd)
    serve(ads, clock, 30)
    ads.observe(0.0, "forged")
    found, status = scraper(store)(), ads.status()
    assert found["decisions_total", "ads"] == 300
    assert found["settled_total", "ads", "expired"] == status.expired
    assert found["open", "ads"] == status.open
    assert found["refused_total", "ads", "unknown"] == 1
    assert (found["arm_share", "ads", "red"], found["arm_paused", "ads", odd]) == (1, 1)
    assert found["arm_mean_loss", "ads", "red"] == pytest.approx(-0.2)


def test_a_lost_learner_or_store_is_reported_as_down(store, monkeypatch):
    ol.create(store, "ads", ["red"], wait=10, missing_loss=0.0)
    scrape = scraper(store)
    assert scrape()["up", "ads"] == 1
    store.delete("ads")
    assert scrape() == {("up", "ads"): 0, ("store_up",): 1}

    def refuse():
        raise ol.StoreUnavailable("down")

    monkeypatch.setattr(store, "names", refuse)
    assert scrape() == {("up", "ads"): 0, ("store_up",): 0}


def test_learners_and_handles_in_this_process_can_be_scraped(store):
    local = ol.Learner(["a", "b"], ol.Fixed([3, 1]))
    local.choose()
    shared = ol.create(store, "ads", ["red"], wait=10, missing_loss=0.0)
    found = scraper({"local": local, "shared": shared})()
    assert (found["arm_share", "a", "local"], found["open", "local"]) == (0.75, 1)
    assert found["history_changes_total", "shared"] == 0
