from contextlib import suppress

import fakeredis
import pytest

import onlinelin as ol
from onlinelin.sharing.store import open_store
from tests.servers import RedisServer, redis_cluster
from tests.stores.drivers import PATIENT, Awaited, Loop


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with redis_cluster(tmp_path_factory.mktemp("cluster")) as nodes:
        yield nodes


@pytest.fixture
def cluster_url(cluster):
    for node in cluster:
        node.client.flushall()
    return "redis+cluster://" + ",".join(f"127.0.0.1:{node.port}" for node in cluster)


@pytest.fixture(params=["memory", "sqlite", "fakeredis", "redis", "cluster"])
def url(request, tmp_path):
    """An empty store of each kind."""
    if request.param == "fakeredis":
        return fakeredis.FakeRedis(server=fakeredis.FakeServer())
    local = {"memory": f"memory://{tmp_path}", "sqlite": f"sqlite:///{tmp_path}/learners.db"}
    return local.get(request.param) or request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def store(url):
    opened = open_store(url, PATIENT)
    yield opened
    opened.close()


@pytest.fixture
def server(tmp_path):
    """A Redis that the test may break."""
    with RedisServer(tmp_path) as started:
        yield started


@pytest.fixture(scope="session")
def loop():
    running = Loop()
    yield running
    running.stop()


@pytest.fixture(params=["blocking", "asyncio"])
def connect(request, loop):
    """`ol.connect` through each driver. Its handles are closed afterwards."""
    handles = []

    def connected(url, name="ads", **options):
        options = {"timeout": PATIENT} | options
        if request.param == "blocking":
            handles.append(ol.connect(url, name, **options))
            return handles[-1]
        if isinstance(url, fakeredis.FakeRedis):
            url = fakeredis.FakeAsyncRedis(server=url.connection_pool.connection_kwargs["server"])
        handles.append(Awaited(loop(ol.connect_async(url, name, **options)), loop))
        return handles[-1]

    yield connected
    for handle in handles:
        with handle._lock:  # The store may be gone by now.
            handle._worker.detach()
        with suppress(ol.StoreError):
            handle.close()


@pytest.fixture(params=["sqlite", "redis"])
def lasting_url(request, tmp_path):
    """A store that other processes can reach."""
    if request.param == "redis":
        return request.getfixturevalue("redis_url")
    return f"sqlite:///{tmp_path}/learners.db"
