"""The routes that Annif lacks: `predict`'s answers with their explanations, and a health check."""

from fastapi import APIRouter, HTTPException, Request

from tftm.data.label_space import Label, LabelSpace
from tftm.data.rankings import USUAL_DEPTH
from tftm.web.serve import shapes
from tftm.web.serve.batching import Options
from tftm.web.serve.replies import PROBLEMS, Json
from tftm.web.serve.state import batcher_of, catalogue_of, project_of

router = APIRouter(prefix="/v1", tags=["tftm"], responses=PROBLEMS)


@router.post("/projects/{project_id}/predict", response_model=shapes.Predictions)
async def predict(request: Request, project_id: str, body: shapes.PredictQuestion) -> Json:
    """For each text, what `tftm predict --format=jsonl --explain` prints."""
    project = project_of(request, project_id)
    if body.explain and sum(map(len, body.texts)) > shapes.MOST_EXPLAINED_CHARACTERS:
        most = shapes.MOST_EXPLAINED_CHARACTERS
        raise HTTPException(413, f"With explain, the texts may have {most:,} characters in all.")
    labels = project.labels
    options = _options(body, labels)
    suggestions = await batcher_of(request).suggest(project.model, body.texts, options)
    predictions = [
        {"id": number} | suggestion.as_json(labels.given_names, labels.notations)
        for number, suggestion in enumerate(suggestions, 1)
    ]
    return Json(
        {"scores_are_probabilities": project.scores_are_probabilities, "predictions": predictions}
    )


@router.get("/health")
async def health(request: Request) -> shapes.Health:
    """A stale project still answers, from an earlier model than its file now holds."""
    return {"status": "ok", "stale_projects": sorted(catalogue_of(request).stale)}


def _options(body: shapes.PredictQuestion, labels: LabelSpace) -> Options:
    depth = (body.top_k or USUAL_DEPTH) if labels.supervised else len(labels)
    top_k = body.top_k
    if body.threshold is not None and top_k is None:
        top_k = shapes.MOST_PREDICTED  # A low threshold would let a whole vocabulary through.
    excluded = tuple(_label_called(name, labels) for name in body.exclude_labels)
    return Options(top_k, body.threshold, excluded, depth, body.explain)


def _label_called(name: str, labels: LabelSpace) -> Label:
    label = labels.aliases.find(name)
    if label is None:
        raise HTTPException(400, "One of exclude_labels is no label of this project.")
    return label
