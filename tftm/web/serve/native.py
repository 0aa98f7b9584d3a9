"""The routes that Annif lacks: predictions with their explanations, and a health check."""

from fastapi import APIRouter, HTTPException, Request

from tftm.data.label_space import Label, LabelSpace
from tftm.data.rankings import DEFAULT_DEPTH
from tftm.web.responses import AsciiJSONResponse
from tftm.web.serve import schemas
from tftm.web.serve.batching import SuggestArguments, batcher_of
from tftm.web.serve.error_handlers import ERROR_RESPONSES
from tftm.web.serve.projects import project_of, registry_of

router = APIRouter(prefix="/v1", tags=["tftm"], responses=ERROR_RESPONSES)


@router.post("/projects/{project_id}/predict", response_model=schemas.Predictions)
async def predict(
    request: Request, project_id: str, body: schemas.PredictQuestion
) -> AsciiJSONResponse:
    """Return for each text what `tftm predict --format=jsonl --explain` prints."""
    project = project_of(request, project_id)
    if body.explain and sum(map(len, body.texts)) > schemas.MAX_EXPLAINED_CHARACTERS:
        limit = schemas.MAX_EXPLAINED_CHARACTERS
        raise HTTPException(413, f"With explain, the texts may have {limit:,} characters in all.")
    labels = project.labels
    options = _suggest_arguments(body, labels)
    suggestions = await batcher_of(request).suggest(project.model, body.texts, options)
    predictions = [
        {"id": number} | suggestion.as_json(labels.given_names, labels.notations)
        for number, suggestion in enumerate(suggestions, 1)
    ]
    return AsciiJSONResponse(
        {"scores_are_probabilities": project.scores_are_probabilities, "predictions": predictions}
    )


@router.get("/health")
async def health(request: Request) -> schemas.Health:
    """List the stale projects, which answer from an earlier model than their file now holds."""
    return {"status": "ok", "stale_projects": sorted(registry_of(request).stale)}


def _suggest_arguments(body: schemas.PredictQuestion, labels: LabelSpace) -> SuggestArguments:
    depth = (body.top_k or DEFAULT_DEPTH) if labels.supervised else len(labels)
    top_k = body.top_k
    if body.threshold is not None and top_k is None:
        # A low threshold would let a whole vocabulary through.
        top_k = schemas.MAX_PREDICTED_LABELS
    excluded = tuple(_find_label(name, labels) for name in body.exclude_labels)
    return SuggestArguments(top_k, body.threshold, excluded, depth, body.explain)


def _find_label(name: str, labels: LabelSpace) -> Label:
    label = labels.aliases.find(name)
    if label is None:
        raise HTTPException(400, "One of exclude_labels is no label of this project.")
    return label
