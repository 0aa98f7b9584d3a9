"""The routes of Annif's REST API, so that clients of that subject-indexing tool can use tftm."""

from collections.abc import Sequence
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from simplemma import LanguageDetector
from simplemma.strategies import DefaultStrategy

from tftm.data.vocabulary import language_tag
from tftm.version import __version__
from tftm.web.responses import AsciiJSONResponse, ProblemResponse
from tftm.web.serve import schemas
from tftm.web.serve.batching import SuggestArguments, batcher_of
from tftm.web.serve.error_handlers import ERROR_RESPONSES
from tftm.web.serve.projects import Project, project_of, registry_of

router = APIRouter(prefix="/v1", tags=["Annif"], responses=ERROR_RESPONSES)

_FORM_TYPE = "application/x-www-form-urlencoded"
_MAX_FORM_FIELDS = 1_000
_UNKNOWN_LANGUAGE = "unk"  # simplemma's code
_FORM_BODY = {
    "required": True,
    "content": {_FORM_TYPE: {"schema": schemas.SuggestForm.model_json_schema()}},
}


@router.post(
    "/projects/{project_id}/suggest",
    response_model=schemas.Hits,
    openapi_extra={"requestBody": _FORM_BODY},
)
async def suggest(request: Request, project_id: str) -> AsciiJSONResponse:
    """Suggest the best subjects for one text."""
    project = project_of(request, project_id)
    form = await _read_form(request)
    [hits] = await _hits(request, project, [form.text], form)
    return AsciiJSONResponse({"results": hits})


@router.post("/projects/{project_id}/suggest-batch", response_model=list[schemas.DocumentHits])
async def suggest_batch(
    request: Request,
    project_id: str,
    body: schemas.DocumentBatch,
    options: Annotated[schemas.SuggestOptions, Query()],
) -> AsciiJSONResponse:
    """Suggest the best subjects for each of several texts, in their order."""
    texts = [document.text for document in body.documents]
    hits = await _hits(request, project_of(request, project_id), texts, options)
    pairs = zip(body.documents, hits, strict=True)
    return AsciiJSONResponse(
        [{"results": results, "document_id": document.document_id} for document, results in pairs]
    )


@router.post("/projects/{project_id}/learn", status_code=403, response_class=ProblemResponse)
async def learn(request: Request, project_id: str) -> None:
    """This is always refused. Train again and replace the model's file."""
    project_of(request, project_id)
    raise HTTPException(403, "A served model does not learn. Train again, and replace its file.")


@router.get("/")
async def api_info() -> schemas.ApiInfo:
    return {"title": "Annif REST API", "version": f"tftm {__version__}"}


@router.get("/projects")
async def list_projects(request: Request) -> schemas.Projects:
    return {"projects": list(map(_project_info, registry_of(request).values()))}


@router.get("/projects/{project_id}")
async def show_project(request: Request, project_id: str) -> schemas.ProjectInfo:
    return _project_info(project_of(request, project_id))


@router.get("/vocabs")
async def list_vocabs(request: Request) -> schemas.Vocabs:
    """List the vocabularies. Each model holds one, which goes by the project's id."""
    return {"vocabs": list(map(_vocab, registry_of(request).values()))}


@router.post("/detect-language")
def detect_language(body: schemas.LanguageQuestion) -> schemas.LanguageShares:
    """Give the share of the text's words that each language's dictionary knows."""
    shares = _language_shares(body.text, body.languages)
    return {"results": [{"language": code, "score": share} for code, share in shares]}


async def _read_form(request: Request) -> schemas.SuggestForm:
    """Parse and validate the form in the request's body.

    FastAPI's own forms take an empty text for a missing one, and refuse a field over 1 MB.
    """
    if not request.headers.get("content-type", "").lower().startswith(_FORM_TYPE):
        raise HTTPException(415, f"The body must be {_FORM_TYPE}.")
    body = (await request.body()).decode(errors="replace")
    try:
        fields = parse_qsl(body, keep_blank_values=True, max_num_fields=_MAX_FORM_FIELDS)
    except ValueError:
        raise HTTPException(400, f"A form may have {_MAX_FORM_FIELDS:,} fields at most.") from None
    try:
        return schemas.SuggestForm.model_validate(dict(fields))
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None


async def _hits(
    request: Request, project: Project, texts: list[str], options: schemas.SuggestOptions
) -> list[list[schemas.Hit]]:
    """Return each text's suggestions in Annif's form, with names in the requested language."""
    tag = language_tag(options.language) or project.label_language
    if not project.has_names_in(tag):
        available = ", ".join(project.label_languages)
        raise HTTPException(400, f"The vocabulary lacks that language; it has {available}.")
    if not options.limit:
        return [[] for _ in texts]
    top_hits = SuggestArguments(top_k=min(options.limit, schemas.MAX_HITS))
    suggestions = await batcher_of(request).suggest(project.model, texts, top_hits)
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


def _project_info(project: Project) -> schemas.ProjectInfo:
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


def _vocab(project: Project) -> schemas.Vocab:
    return {
        "vocab_id": project.id,
        "languages": project.label_languages,
        "size": len(project.labels),
        "loaded": True,
    }


def _language_shares(text: str, languages: Sequence[str]) -> list[tuple[str | None, float]]:
    """Return the share of the words that each language knows, the highest first.

    As in Annif, the words are looked up in simplemma's dictionaries. The language None stands for
    the words that no dictionary has.
    """
    detector = LanguageDetector(
        tuple(dict.fromkeys(languages)), lemmatization_strategy=DefaultStrategy(low_memory=True)
    )
    try:
        shares = detector.proportion_in_each_language(text)
    except ValueError:
        raise HTTPException(400, "unsupported candidate languages") from None
    ranked = sorted(shares.items(), key=lambda pair: -pair[1])
    return [(None if code == _UNKNOWN_LANGUAGE else code, share) for code, share in ranked]
