"""Puts the server's routes and their shared state together."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

from tftm.version import __version__
from tftm.web.serve import annif, native
from tftm.web.serve.batching import Batcher
from tftm.web.serve.catalogue import Catalogue
from tftm.web.serve.replies import answer_errors


def create_app(catalogue: Catalogue, allow_origins: Sequence[str] = ()) -> FastAPI:
    """Web pages may read answers only if they come from one of `allow_origins`."""
    app = FastAPI(
        title="tftm",
        summary="Annif's REST API, and suggestions with explanations.",
        version=__version__,
        openapi_url="/v1/openapi.json",
        docs_url=None,  # These two pages would load scripts from another site.
        redoc_url=None,
        lifespan=_lifespan,
    )
    app.state.catalogue = catalogue
    app.include_router(annif.router)
    app.include_router(native.router)
    answer_errors(app)
    if allow_origins:
        app.add_middleware(
            CORSMiddleware, allow_origins=allow_origins, allow_methods=["GET", "POST"]
        )
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[dict[str, Batcher]]:
    with app.state.catalogue.watching(), closing(Batcher()) as batcher:
        yield {"batcher": batcher}
