"""The routes of Annif's REST API."""

from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from tftm.data.vocabulary import language_tag
from tftm.errors import UserError
from tftm.version import __version__
from tftm.web.guard import Problem
from tftm.web.serve import shapes
from tftm.web.serve.batching import Options
from tftm.web.serve.detection import language_shares
from tftm.web.serve.project import Project
from tftm.web.serve.replies import PROBLEMS, Json
from tftm.web.serve.state import batcher_of, catalogue_of, project_of

router = APIRouter(prefix="/v1", tags=["Annif"], responses=PROBLEMS)

_FORM = "application/x-www-form-urlencoded"
_MOST_FORM_FIELDS = 1_000
_FORM_BODY = {
    "required": True,
    "content": {_FORM: {"schema": shapes.SuggestForm.model_json_schema()}},
}


@router.post(
    "/projects/{project_id}/suggest",
    response_model=shapes.Hits,
    openapi_extra={"requestBody": _FORM_BODY},
)
async def suggest(request: Request, project_id: str) -> Json:
    """The best subjects for one text."""
    project = project_of(request, project_id)
    form = await _read_form(request)
    [hits] = await _hits(request, project, [form.text], form)
    return Json({"results": hits})


@router.post("/projects/{project_id}/suggest-batch", response_model=list[shapes.DocumentHits])
async def suggest_batch(
    request: Request,
    project_id: str,
    body: shapes.Documents,
    options: Annotated[shapes.SuggestOptions, Query()],
) -> Json:
    """The best subjects for each of several texts, in their order."""
    texts = [document.text for document in body.documents]
    hits = await _hits(request, project_of(request, project_id), texts, options)
    pairs = zip(body.documents, hits, strict=True)
    return Json([{"results": own, "document_id": document.document_id} for document, own in pairs])


@router.post("/projects/{project_id}/learn", status_code=403, response_class=Problem)
async def learn(request: Request, project_id: str) -> None:
    """Always refused. Train again and replace the model's file."""
    project_of(request, project_id)
    raise HTTPException(403, "A served model does not learn. Train again, and replace its file.")


@router.get("/")
async def api_info() -> shapes.ApiInfo:
    return {"title": "Annif REST API", "version": f"tftm {__version__}"}


@router.get("/projects")
async def list_projects(request: Request) -> shapes.Projects:
    return {"projects": list(map(_project_info, catalogue_of(request).values()))}


@router.get("/projects/{project_id}")
async def show_project(request: Request, project_id: str) -> shapes.ProjectInfo:
    return _project_info(project_of(request, project_id))


@router.get("/vocabs")
async def list_vocabs(request: Request) -> shapes.Vocabs:
    """Each model holds its own vocabulary, which goes by the project's id."""
    return {"vocabs": list(map(_vocab, catalogue_of(request).values()))}


@router.post("/detect-language")
def detect_language(body: shapes.LanguageQuestion) -> shapes.LanguageShares:
    """The share of the text's words that each language's dictionary knows."""
    try:
        shares = language_shares(body.text, body.languages)
    except UserError as error:
        raise HTTPException(400, str(error)) from None
    return {"results": [{"language": code, "score": share} for code, share in shares]}


async def _read_form(request: Request) -> shapes.SuggestForm:
    """FastAPI's own forms take an empty text for a missing one, and refuse a field over 1 MB."""
    if not request.headers.get("content-type", "").lower().startswith(_FORM):
        raise HTTPException(415, f"The body must be {_FORM}.")
    body = (await request.body()).decode(errors="replace")
    try:
        fields = parse_qsl(body, keep_blank_values=True, max_num_fields=_MOST_FORM_FIELDS)
    except ValueError:
        raise HTTPException(400, f"A form may have {_MOST_FORM_FIELDS:,} fields at most.") from None
    try:
        return shapes.SuggestForm.model_validate(dict(fields))
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None


async def _hits(
    request: Request, project: Project, texts: list[str], options: shapes.SuggestOptions
) -> list[list[shapes.Hit]]:
    tag = language_tag(options.language) or project.label_language
    if not project.has_names_in(tag):
        has = ", ".join(project.label_languages)
        raise HTTPException(400, f"The vocabulary lacks that language; it has {has}.")
    if not options.limit:
        return [[] for _ in texts]
    best = Options(top_k=min(options.limit, shapes.MOST_HITS))
    suggestions = await batcher_of(request).suggest(project.model, texts, best)
    return [
        [
            {
                "uri": str(label),
                "label": project.name_of(label, tag),
                "notation": project.labels.notations.get(label),
                "score": score,
            }
            for label, score in suggestion.ranking[: len(suggestion.labels)]
            if score >= options.threshold
        ]
        for suggestion in suggestions
    ]


def _project_info(project: Project) -> shapes.ProjectInfo:
    return {
        "project_id": project.id,
        "name": project.id,
        "language": project.language,
        "backend": {"backend_id": "tftm"},
        "vocab": _vocab(project),
        "vocab_language": project.label_language,
        "is_trained": True,
        "modification_time": project.modified,
    }


def _vocab(project: Project) -> shapes.Vocab:
    return {
        "vocab_id": project.id,
        "languages": project.label_languages,
        "size": len(project.labels),
        "loaded": True,
    }
