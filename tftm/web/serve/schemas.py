"""The types of requests and responses, from which FastAPI makes the OpenAPI description."""

from datetime import datetime
from typing import Annotated, Literal, NotRequired, TypedDict

from pydantic import BaseModel, ConfigDict, Field

MAX_TEXTS_PER_REQUEST = 32  # as in Annif
MAX_HITS = 1_000  # for one text, from Annif's routes
MAX_PREDICTED_LABELS = 100  # for one text, from `predict`, where each may need an explanation
MAX_EXPLAINED_CHARACTERS = 100_000  # in one request


class SuggestOptions(BaseModel):
    limit: int = Field(10, ge=0, description=f"The most hits. Over {MAX_HITS:,} counts as that.")
    threshold: float = Field(0, ge=0, le=1, description="The lowest score that is kept.")
    language: str = Field("", description="Of the labels. By default, `vocab_language`.")


class SuggestForm(SuggestOptions):
    """Other fields, such as Annif's `metadata_*`, are ignored."""

    text: str


class Document(BaseModel):
    text: str
    document_id: str | None = None


class DocumentBatch(BaseModel):
    documents: list[Document] = Field(max_length=MAX_TEXTS_PER_REQUEST)


class LanguageQuestion(BaseModel):
    text: str
    languages: list[Annotated[str, Field(min_length=2, max_length=3, examples=["en"])]] = Field(
        min_length=1, max_length=5
    )


class PredictQuestion(BaseModel):
    """The options are those of `tftm predict`."""

    model_config = ConfigDict(extra="forbid", strict=True)

    texts: list[str] = Field(max_length=MAX_TEXTS_PER_REQUEST)
    top_k: int | None = Field(None, ge=1, le=MAX_PREDICTED_LABELS)
    threshold: float | None = Field(None, ge=0, le=1)
    exclude_labels: list[str] = Field([], max_length=MAX_PREDICTED_LABELS)
    explain: bool = True


class ApiInfo(TypedDict):
    title: str
    version: str


class Vocab(TypedDict):
    vocab_id: str
    languages: list[str]
    size: int
    loaded: bool


class Vocabs(TypedDict):
    vocabs: list[Vocab]


class Backend(TypedDict):
    backend_id: str


class ProjectInfo(TypedDict):
    project_id: str
    name: str
    language: str
    backend: Backend
    vocab: Vocab
    vocab_language: str
    is_trained: bool
    modification_time: datetime


class Projects(TypedDict):
    projects: list[ProjectInfo]


class Hit(TypedDict):
    uri: str
    label: str
    notation: str | None
    score: float


class Hits(TypedDict):
    results: list[Hit]


class DocumentHits(Hits):
    document_id: str | None


class LanguageShare(TypedDict):
    language: str | None
    score: float


class LanguageShares(TypedDict):
    results: list[LanguageShare]


class ScoredLabel(TypedDict):
    label: str | float | bool
    name: NotRequired[str]
    notation: NotRequired[str]
    score: float


class Word(TypedDict):
    word: str
    weight: float
    spans: list[list[int]]
    stood_for: NotRequired[str]


class ExplainedLabel(ScoredLabel):
    words: list[Word]


class Prediction(TypedDict):
    id: int
    labels: list[str | float | bool]
    ranking: list[ScoredLabel]
    reason: NotRequired[str]
    explanations: NotRequired[list[ExplainedLabel]]


class Predictions(TypedDict):
    scores_are_probabilities: bool
    predictions: list[Prediction]


class Health(TypedDict):
    status: Literal["ok"]
    stale_projects: list[str]


class ProblemDetails(TypedDict):
    type: str
    title: str
    status: int
    detail: str
