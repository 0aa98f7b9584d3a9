"""SKOS vocabularies. Only what is in the file is read: nothing is fetched."""

import io
from collections import defaultdict
from typing import Self

from rdflib import OWL, RDF, SKOS, Graph, Literal, URIRef
from rdflib.term import Node

from tftm.data.spelling import tidy
from tftm.data.vocabulary import UNTAGGED, Vocabulary, VocabularyBuilder, language_tag
from tftm.errors import UserError

_SYNTAX_NAMES = {"turtle": "Turtle or N-Triples", "xml": "RDF/XML"}
_PROPERTIES = {
    RDF.type, OWL.deprecated, SKOS.prefLabel, SKOS.altLabel, SKOS.hiddenLabel, SKOS.notation,
    SKOS.definition,
}  # fmt: skip
_NOT_CONCEPTS = {SKOS.ConceptScheme, SKOS.Collection, SKOS.OrderedCollection}
# Without a base, rdflib would put the working folder into relative URIs.
_BASE = "http://vocabulary.invalid/"

type Properties = dict[Node, list[Node]]


class _Statements(Graph):
    """A graph that keeps only what a vocabulary needs, in order. A whole one takes gigabytes."""

    def __init__(self) -> None:
        super().__init__()
        self.by_resource: dict[URIRef, Properties] = defaultdict(lambda: defaultdict(list))

    def add(self, triple: tuple[Node, Node, Node]) -> Self:
        resource, predicate, value = triple
        if predicate in _PROPERTIES and isinstance(resource, URIRef):
            self.by_resource[resource][predicate].append(value)
        return self


def read_skos(content: bytes, name: str, syntax: str) -> Vocabulary:
    """Read SKOS whose `syntax` is "xml" or "turtle". Turtle is in UTF-8, and includes N-Triples."""
    statements = _Statements()
    try:
        statements.parse(io.BytesIO(content), format=syntax, publicID=_BASE)
    except MemoryError:
        raise
    except Exception as error:  # rdflib's parsers raise anything, down to IndexError.
        cause = tidy(str(error))[:200]
        raise UserError(f"{name} is not valid {_SYNTAX_NAMES[syntax]} ({cause!r})") from None

    concepts = _concepts(statements.by_resource)
    if not concepts:
        raise UserError(f"{name} has no SKOS concepts, other than any deprecated ones")
    builder = VocabularyBuilder(name)
    adders = {
        SKOS.prefLabel: builder.add_name,
        SKOS.altLabel: builder.add_other_name,
        SKOS.hiddenLabel: builder.add_other_name,
        SKOS.definition: builder.add_hint,
    }
    for uri, properties in concepts.items():
        notations = _strings(properties[SKOS.notation])
        label = builder.add(
            _encodable(uri).removeprefix(_BASE), notations[0][0] if notations else ""
        )
        for predicate, add in adders.items():
            for text, tag in _strings(properties[predicate]):
                add(label, text, tag)
    return builder.finish()


def _concepts(resources: dict[URIRef, Properties]) -> dict[URIRef, Properties]:
    """Return the concepts that are not deprecated.

    In a file that declares no concepts, they are the resources that have a preferred name.
    """
    concepts = {
        uri: properties
        for uri, properties in resources.items()
        if SKOS.Concept in properties[RDF.type]
    }
    if not concepts:
        concepts = {
            uri: properties
            for uri, properties in resources.items()
            if properties[SKOS.prefLabel] and _NOT_CONCEPTS.isdisjoint(properties[RDF.type])
        }
    return {
        uri: properties for uri, properties in concepts.items() if not _is_deprecated(properties)
    }


def _is_deprecated(properties: Properties) -> bool:
    return any(str(value).lower() in ("true", "1") for value in properties[OWL.deprecated])


def _strings(values: list[Node]) -> list[tuple[str, str]]:
    """Return each literal's text and language tag."""
    literals = (value for value in values if isinstance(value, Literal))
    return [
        (_encodable(literal), language_tag(literal.language or UNTAGGED)) for literal in literals
    ]


def _encodable(text: str) -> str:
    """Replace lone surrogates with "?", as an escape may stand for half of an emoji."""
    return text.encode(errors="replace").decode()
