"""Send each request to the backend that answers soonest, learning from the requests themselves.

Set ONLINELIN_URL to a Redis or SQLite URL, and every router that uses it shares what they learn.
"""

import os
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import onlinelin as ol

URL = os.environ.get("ONLINELIN_URL", "memory://")
REQUESTS, TIMEOUT = 400, 0.5


def start_backend(delay, status):
    """This stands in for one of your servers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            time.sleep(delay)
            self.send_response_only(status)
            self.end_headers()

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_address


BACKENDS = {
    "near": start_backend(0.005, 200),
    "far": start_backend(0.2, 200),
    "broken": start_backend(0, 503),  # The quickest of all, to fail.
}


def fetch(backend):
    with closing(HTTPConnection(*BACKENDS[backend], timeout=TIMEOUT)) as connection:
        connection.request("GET", "/")
        if (status := connection.getresponse().status) != 200:
            raise HTTPException(status)


def route(request):
    try:
        # The loss is the seconds that the block takes, or `missing_loss` if it raises.
        with router.timed() as decision:
            fetch(decision.action)
    except (OSError, HTTPException):
        pass  # Answer 502 here, or try again with `eligible` set to the other backends.
    return decision.action


router = ol.create(
    URL, "backends", list(BACKENDS), wait=10 * TIMEOUT, missing_loss=TIMEOUT, exist_ok=True
)
with router, ThreadPoolExecutor(4) as clients:
    routed = Counter(clients.map(route, range(REQUESTS)))
for name in BACKENDS:
    print(f"{name}: {routed[name]} requests")
