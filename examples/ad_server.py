"""An ad server whose workers share one learner. It needs `pip install starlette uvicorn`.

    ONLINELIN_URL=redis://localhost uvicorn ad_server:app --app-dir examples --workers 4

Without the variable they share a SQLite file. Open http://localhost:8000/ad, and follow the link.
"""

import asyncio
import logging
import os
from contextlib import asynccontextmanager, suppress

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.responses import JSONResponse, RedirectResponse
from starlette.routing import Route

import onlinelin as ol

URL = os.environ.get("ONLINELIN_URL", "sqlite:///ads.db")
PAGES = {name: f"https://example.com/{name}" for name in ("boots", "coats", "hats")}


@asynccontextmanager
async def lifespan(app):
    # Whichever worker starts first makes the learner. With no click in 30 minutes, the loss is 0.
    ol.create(
        URL, "ads", list(PAGES), loss_range=(-1, 0), wait=1800, missing_loss=0.0, exist_ok=True
    ).close()
    async with ol.connect_async(URL, "ads") as ads:
        yield {"ads": ads}


async def ad(request):
    decision = await request.state.ads.choose()  # It answers even if the store is down.
    link = request.url_for("click", id=decision.id).include_query_params(ad=decision.action)
    shown = {"ad": decision.action, "link": str(link)}
    return JSONResponse(shown, headers={"Cache-Control": "no-store"})


async def click(request):
    """Any worker may get the click, and the visitor does not wait for the store."""
    counting = BackgroundTask(count, request.state.ads, request.path_params["id"])
    return RedirectResponse(PAGES.get(request.query_params.get("ad"), "/ad"), background=counting)


async def count(ads, id):
    """A retry, a double click and a forged id all change nothing."""
    for _ in range(60):
        with suppress(ol.StoreError):
            await ads.observe(-1.0, id)
            return
        await asyncio.sleep(1)
    logging.error("The store is down, so the click on %r was not counted.", id)


app = Starlette(routes=[Route("/ad", ad), Route("/click/{id}", click)], lifespan=lifespan)
