"""What a route finds through its request."""

from fastapi import HTTPException, Request

from tftm.web.serve.batching import Batcher
from tftm.web.serve.catalogue import Catalogue
from tftm.web.serve.project import Project


def catalogue_of(request: Request) -> Catalogue:
    return request.app.state.catalogue


def batcher_of(request: Request) -> Batcher:
    return request.state.batcher


def project_of(request: Request, project_id: str) -> Project:
    project = catalogue_of(request).get(project_id)
    if project is None:
        raise HTTPException(404, f"Project {project_id!r} not found")
    return project
