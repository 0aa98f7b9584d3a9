"""SKOS vocabularies. Only what is in the file is read: nothing is fetched."""

import io
from collections import defaultdict
from typing import Any, Self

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
    """Keeps only what a vocabulary needs, in the file's order: a whole graph takes gigabytes."""

    def __init__(self) -> None:
        super().__init__()
        self.by_resource: dict[URIRef, Properties] = defaultdict(lambda: defaultdict(list))

    def add(self, triple: Any) -> Self:
        resource, predicate, value = triple
        if predicate in _PROPERTIES and isinstance(resource, URIRef):
            self.by_resource[resource][predicate].append(value)
        return self


def read_skos(content: bytes, name: str, syntax: str) -> Vocabulary:
    """`syntax` is "xml" or "turtle", of which N-Triples is a part. Turtle is in UTF-8."""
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
    """Those that are declared, or in a file that declares none, whatever has a preferred name."""
    concepts = {uri: own for uri, own in resources.items() if SKOS.Concept in own[RDF.type]}
    if not concepts:
        concepts = {
            uri: own
            for uri, own in resources.items()
            if own[SKOS.prefLabel] and _NOT_CONCEPTS.isdisjoint(own[RDF.type])
        }
    return {uri: own for uri, own in concepts.items() if not _is_deprecated(own)}


def _is_deprecated(properties: Properties) -> bool:
    return any(str(value).lower() in ("true", "1") for value in properties[OWL.deprecated])


def _strings(values: list[Node]) -> list[tuple[str, str]]:
    """Each literal's text and language tag."""
    literals = (value for value in values if isinstance(value, Literal))
    return [(_encodable(each), language_tag(each.language or UNTAGGED)) for each in literals]


def _encodable(text: str) -> str:
    """An escape may stand for half of an emoji."""
    return text.encode(errors="replace").decode()
