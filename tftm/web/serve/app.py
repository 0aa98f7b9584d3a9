"""Builds the FastAPI application from its routes and the state that they share."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

from tftm.version import __version__
from tftm.web.serve import annif, native
from tftm.web.serve.batching import Batcher
from tftm.web.serve.error_handlers import add_error_handlers
from tftm.web.serve.projects import ProjectRegistry


def create_app(registry: ProjectRegistry, allow_origins: Sequence[str] = ()) -> FastAPI:
    """Build the application. Web pages may read its responses only from `allow_origins`."""
    app = FastAPI(
        title="tftm",
        summary="Annif's REST API, and suggestions with explanations.",
        version=__version__,
        openapi_url="/v1/openapi.json",
        docs_url=None,  # These two pages would load scripts from another site.
        redoc_url=None,
        lifespan=_lifespan,
    )
    app.state.registry = registry
    app.include_router(annif.router)
    app.include_router(native.router)
    add_error_handlers(app)
    if allow_origins:
        app.add_middleware(
            CORSMiddleware, allow_origins=allow_origins, allow_methods=["GET", "POST"]
        )
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[dict[str, Batcher]]:
    with app.state.registry.watching(), closing(Batcher()) as batcher:
        yield {"batcher": batcher}
