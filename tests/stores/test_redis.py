"""Each way of reaching Redis, and that no error shows a password."""

import subprocess
import traceback
from contextlib import ExitStack

import pytest
import redis

import onlinelin as ol
from onlinelin.sharing.store import open_store
from tests.playing import play
from tests.servers import RedisServer, eventually, free_port, redis_cluster
from tests.stores.drivers import PATIENT, counts, logged, make, model, retried

PASSWORD, ENCODED = "hunter2/@#", "hunter2%2F%40%23"


def serves(url, connect):
    make(url)
    ads = connect(url)
    play(ads, lambda t, arm: 0.5, 3)
    return counts(ads) == (3, 3, 0)


def refusal(kind, call, *arguments):
    """All that a user would see of an error."""
    with pytest.raises(kind) as caught:
        call(*arguments)
    shown = "".join(traceback.format_exception(caught.value))
    assert "hunter2" not in shown
    return shown


@pytest.fixture(scope="session")
def tls(tmp_path_factory):
    """A server's options for a certificate made here, and the query that trusts it."""
    key, certificate = (tmp_path_factory.mktemp("tls") / name for name in ("key", "certificate"))
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    command += " -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    files = "-keyout", key, "-out", certificate
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    options = "--tls-key-file", key, "--tls-cert-file", certificate, "--tls-auth-clients", "no"
    return (*options, "--tls-ca-cert-file", certificate), f"?ssl_ca_certs={certificate}"


def test_a_password_is_used_and_never_shown(tmp_path, connect):
    with RedisServer(tmp_path, "--requirepass", PASSWORD) as server:
        url = f"redis://:{ENCODED}@127.0.0.1:{server.port}/3"
        assert serves(url, connect)
        assert "hunter2" not in repr(ol.connect(url, "ads", timeout=PATIENT))
        assert "Authentication" in refusal(ol.StoreUnavailable, connect, url.replace("%23", ""))


@pytest.mark.parametrize(
    "url",
    [
        "redis://:hunter2/@#@127.0.0.1:1",
        "redis://hunter2:1/x@127.0.0.1:1",
        "redis://hunter2:1?x@127.0.0.1:1",
        "redis://127.0.0.1:hunter2",
        "redis://:hunter2@127.0.0.1:1/zero",
        "redis://:hunter2@127.0.0.1:1?pasword=hunter2",
        "redis+cluster://:hunter2@127.0.0.1:1/3",
        "redis+sentinel://:hunter2@127.0.0.1:1",
        "reddis://:hunter2@127.0.0.1:1",
        ":hunter2@127.0.0.1:1",
    ],
)
def test_a_malformed_url_is_refused_without_being_shown(url, connect):
    assert "URL" in refusal(ol.InvalidInput, connect, url)


@pytest.mark.parametrize("form", ["redis://{}", "redis+cluster://{}", "redis+sentinel://{}/main"])
def test_nothing_at_the_address_is_a_retryable_error(form, connect):
    url = form.format(f":hunter2@127.0.0.1:{free_port()}")
    assert "unavailable" in refusal(ol.StoreUnavailable, connect, url)


def test_a_unix_socket(tmp_path_factory, connect):
    directory = tmp_path_factory.mktemp("unix")  # A socket's path must be short.
    with RedisServer(directory, "--unixsocket", directory / "socket"):
        assert serves(f"unix://{directory}/socket?db=2", connect)


def test_tls_checks_the_certificate(tmp_path, tls, connect):
    port = free_port()
    with RedisServer(tmp_path, "--tls-port", port, *tls[0]):
        assert serves(f"rediss://127.0.0.1:{port}{tls[1]}", connect)
        assert "certificate" in refusal(ol.StoreUnavailable, connect, f"rediss://127.0.0.1:{port}")


def test_a_cluster_with_tls_and_a_password(tmp_path, tls, connect):
    port = free_port(clustered=True)
    options = "--cluster-enabled", "yes", "--tls-cluster", "yes", "--tls-port", port, *tls[0]
    with RedisServer(
        tmp_path, *options, "--cluster-announce-ip", "127.0.0.1", port=free_port(clustered=True)
    ) as node:
        node.client.execute_command("CLUSTER ADDSLOTS", *range(16_384))
        eventually(lambda: node.client.cluster("info")["cluster_state"] == "ok")
        node.client.config_set("requirepass", PASSWORD)
        assert serves(f"rediss+cluster://:{ENCODED}@127.0.0.1:{port}{tls[1]}", connect)


def test_a_users_own_client_is_used_and_left_open(redis_url, cluster_url, cluster, connect):
    for client in redis.Redis.from_url(redis_url), redis.RedisCluster("127.0.0.1", cluster[0].port):
        assert serves(client, connect)
        connect(client).close()
        assert client.exists("onlinelin:{ads}:meta")
    with pytest.raises(ol.InvalidInput, match="decode_responses=False"):
        connect(redis.Redis.from_url(redis_url, decode_responses=True))


def test_scripts_that_the_server_has_forgotten_are_sent_again(redis_url, redis_server, connect):
    make(redis_url)
    ads = connect(redis_url)
    decision = ads.choose()
    redis_server.client.script_flush()
    assert ads.observe(0.5, decision) == "applied"


def owner_first(cluster):
    return sorted(cluster, key=lambda node: -node.client.dbsize())


def test_a_plain_url_to_a_cluster_says_what_to_use(cluster_url, cluster, connect):
    make(cluster_url)
    assert "redis+cluster://" in refusal(ol.StoreUnavailable, connect, owner_first(cluster)[1].url)


def test_a_learner_is_followed_to_another_node(cluster_url, cluster, connect):
    make(cluster_url)
    ads = connect(cluster_url)
    decision = ads.choose()
    old, new, other = (node.client for node in owner_first(cluster))
    slot = old.execute_command("CLUSTER KEYSLOT", "ads")
    source, target = (node.execute_command("CLUSTER MYID") for node in (old, new))
    new.execute_command("CLUSTER SETSLOT", slot, "IMPORTING", source)
    old.execute_command("CLUSTER SETSLOT", slot, "MIGRATING", target)
    old.migrate("127.0.0.1", owner_first(cluster)[1].port, old.keys(), 0, 1_000 * PATIENT)
    for node in new, old, other:
        node.execute_command("CLUSTER SETSLOT", slot, "NODE", target)
    assert ads.observe(0.5, decision) == "applied"
    assert (old.dbsize(), counts(ads), ads.status().history_changes) == (0, (1, 1, 0), 0)


def test_after_a_sentinel_failover_all_replicas_agree_with_the_new_primary(tmp_path, connect):
    with ExitStack() as stack:
        primary = stack.enter_context(RedisServer(tmp_path / "a", "--repl-diskless-sync", "no"))
        follows = "--replicaof", "127.0.0.1", primary.port
        standby = stack.enter_context(RedisServer(tmp_path / "b", *follows))
        eventually(lambda: standby.client.info()["master_link_status"] == "up")
        watching = f"sentinel monitor main 127.0.0.1 {primary.port} 1\nrequirepass hunter2\n"
        sentinel = stack.enter_context(RedisServer(tmp_path / "c", sentinel=watching))
        hosts = f"127.0.0.1:{free_port()},127.0.0.1:{sentinel.port}"
        url = f"redis+sentinel://{hosts}/main/1?sentinel_password=hunter2"
        make(url)
        behind, ahead = connect(url), connect(url)
        play(behind, lambda t, arm: 0.5, 5)
        offset = primary.client.info()["master_repl_offset"]
        eventually(lambda: standby.client.info()["master_repl_offset"] >= offset)

        # The standby misses the primary's last writes.
        primary.client.execute_command("ACL SETUSER default -psync -sync")
        primary.client.client_kill_filter(_type="replica")
        play(ahead, lambda t, arm: 1.0, 3)
        control = redis.Redis(port=sentinel.port, password="hunter2")
        eventually(lambda: control.sentinel_failover("main"), ignoring=redis.ResponseError)
        primary.kill()
        eventually(lambda: control.sentinel_master("main")["port"] == standby.port)

        for ads in ahead, behind:
            assert retried(ads.observe, 0.0, ads.choose()) == "applied"
        assert [ads.status().history_changes for ads in (ahead, behind)] == [1, 0]
        assert model(ahead) == model(behind) == model(connect(standby.url[:-1] + "1"))
        assert (counts(ahead), len(logged(url))) == ((7, 7, 0), 7)


def test_a_cluster_is_followed_when_a_replica_takes_over_from_a_hung_primary(tmp_path, connect):
    with redis_cluster(tmp_path, "--repl-diskless-sync", "no", spares=1) as (*nodes, standby):
        url = "redis+cluster://" + ",".join(f"127.0.0.1:{node.port}" for node in nodes)
        make(url)
        ads = eventually(lambda: connect(url, timeout=0.5), ignoring=ol.StoreUnavailable)
        before = ads.choose()
        retried(ads.flush)
        primary = owner_first(nodes)[0]
        standby.client.cluster("replicate", primary.client.execute_command("CLUSTER MYID"))
        eventually(lambda: standby.client.info().get("master_link_status") == "up")
        with primary.hung():
            during = ads.choose()
            standby.client.execute_command("CLUSTER FAILOVER TAKEOVER")
            for decision in before, during:
                assert retried(ads.observe, 0.5, decision) in ("applied", "duplicate")
            assert (during.stale, retried(counts, ads)) == (True, (2, 2, 0))


def test_an_open_decision_takes_at_most_300_bytes(redis_url, redis_server):
    make(redis_url, actions=range(10))
    with ol.connect(redis_url, "ads", timeout=PATIENT) as ads:
        ads.choose_many(20_000)
    keys = redis_server.client.keys()
    assert sum(redis_server.client.memory_usage(key, samples=0) for key in keys) <= 300 * 20_000


def test_a_diagnosis_names_the_settings_that_can_lose_a_learner(server):
    make(server.url)
    server.client.config_set("maxmemory", 10**9)
    server.client.config_set("maxmemory-policy", "allkeys-lru")
    problems = " ".join(open_store(server.url, PATIENT).diagnose("ads").problems)
    assert "appendonly yes" in problems
    assert "noeviction" in problems
