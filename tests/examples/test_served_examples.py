import json
import os
import re
import runpy
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import onlinelin as ol
from tests.servers import eventually, free_port

EXAMPLES = Path(__file__).parents[2] / "examples"


@contextmanager
def ad_server(url, port, log):
    """The process ids of two uvicorn workers, once both are ready."""
    command = [sys.executable, "-m", "uvicorn", "ad_server:app", "--app-dir", EXAMPLES]
    command += ["--port", str(port), "--workers", "2", "--timeout-worker-healthcheck", "600"]
    with log.open("w") as file:
        server = subprocess.Popen(command, env=os.environ | {"ONLINELIN_URL": url}, stderr=file)
    try:
        eventually(lambda: log.read_text().count("startup complete") == 2, seconds=180)
        yield list(map(int, re.findall(r"Started server process \[(\d+)]", log.read_text())))
    finally:
        server.terminate()
        server.wait()


@contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def test_one_worker_of_the_ad_server_counts_clicks_on_anothers_ads(
    redis_url, redis_server, tmp_path
):
    def get(link):
        with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            connection.request("GET", link.removeprefix(f"http://127.0.0.1:{port}"))
            response = connection.getresponse()
            return response.getheader("Location") or json.load(response)

    ol.Learner(["a", "b"])  # So that the workers do not both compile it.
    port = free_port()
    with ad_server(redis_url, port, tmp_path / "log") as (first, second):
        with stopped(second):
            shown = [get("/ad") for _ in range(10)]
        with stopped(first):
            assert get("/click/forged?ad=//elsewhere") == "/ad"
            for one in 2 * shown[:4]:
                assert get(one["link"]) == f"https://example.com/{one['ad']}"
        with redis_server.hung():
            assert get(get("/ad")["link"]).startswith("https://example.com/")
        with ol.connect(redis_url, "ads", timeout=60) as ads:
            eventually(lambda: (ads.status().observed, ads.status().open) == (5, 6))
            assert ads.status().duplicate >= 4
            assert ads.status().unknown >= 1


def test_the_router_prefers_the_near_backend_to_a_far_and_a_broken_one(capsys, monkeypatch):
    monkeypatch.delenv("ONLINELIN_URL", raising=False)
    runpy.run_path(str(EXAMPLES / "latency_router.py"))
    near, far, broken = map(int, re.findall(r"\d+", capsys.readouterr().out))
    assert near > far + broken
