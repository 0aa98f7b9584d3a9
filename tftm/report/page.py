"""Joining the report's contents, styles and scripts into one HTML page."""

import base64
import hashlib
import html
import json
from collections.abc import Iterable, Mapping, Sequence
from importlib import resources
from string import Template
from typing import Any

from tftm.estimators.base import TopicModel
from tftm.report.contents import describe_sources, gather_contents
from tftm.report.tallies import CountOptions
from tftm.runtime.files import PathLike, check_output, replacing_output
from tftm.settings.arguments import PUBLIC_TERM_DOCUMENTS

# The review page shares the files that are not in static/.
_STYLES = ("page.css", "static/report.css", "static/paper.css")
_REPORT_SCRIPTS = (
    "items", "state", "portions", "saving", "exhibits", "tables", "counts", "groups", "trends",
    "accuracy", "quotations", "map", "unmatched", "overview", "detail", "word_forms", "search",
    "list", "page",
)  # fmt: skip
_SCRIPTS = ("elements.js", "charts.js", *(f"static/{name}.js" for name in _REPORT_SCRIPTS))


class Report:
    """A page about `model` and its results on `texts`. A notebook shows it inline.

    `labels` give precision and recall, out of fold for training texts; texts that share one of
    `groups` stay in one fold. `by` holds a value for each text, such as its ward, by which the
    counts are split, and `by_name` says what those values are. `dates` add trends. `by`, `dates`,
    `period` and `day_first` are as for `summarize`.

    Word lists leave out terms found in fewer than `min_documents` training texts. No text is
    quoted unless `examples` says how many to show for each label. `mistakes` lists likely
    labelling mistakes, which for training texts takes a refit. Texts go by `ids`, or else by
    numbers from 1. The page names `data_name` and `model_name`, less any folders.
    """

    def __init__(
        self,
        model: TopicModel,
        texts: object,
        labels: object = None,
        *,
        ids: Iterable[object] | None = None,
        groups: Iterable[object] | None = None,
        by: object = None,
        by_name: str | None = None,
        dates: Iterable[object] | None = None,
        period: str = "month",
        day_first: bool | None = None,
        examples: int = 0,
        mistakes: bool = True,
        min_documents: int = PUBLIC_TERM_DOCUMENTS,
        data_name: PathLike | Sequence[PathLike] | None = None,
        model_name: PathLike | None = None,
    ) -> None:
        names = describe_sources(data_name, model_name)
        count_options = CountOptions(by, by_name, dates, period, day_first)
        contents = gather_contents(
            model, texts, labels, ids, groups, count_options, examples, mistakes, min_documents
        )
        self.html = render(contents | names)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the page. Without `overwrite`, it replaces only an unedited earlier report."""
        with replacing_output(path, overwrite=overwrite) as scratch:
            scratch.write_bytes(self.html.encode())

    def _repr_html_(self) -> str:
        return (
            '<iframe title="Model report" sandbox="allow-scripts allow-downloads" width="100%" '
            'height="760" style="border: 1px solid #ddd" '
            f'srcdoc="{html.escape(self.html)}"></iframe>'
        )


def write_report(
    model: TopicModel,
    path: PathLike,
    texts: object,
    labels: object = None,
    *,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Write the page to `path`, atomically. The options are as for `Report`."""
    check_output(path, overwrite=overwrite)
    Report(model, texts, labels, **options).save(path, overwrite)


def render(contents: Mapping[str, object]) -> str:
    """Return the HTML page, with the contents embedded as JSON."""
    data = json.dumps(contents, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    # With no "<", no text can end the element. A lone surrogate becomes a JSON escape.
    data = data.replace("<", r"\u003c").encode(errors="backslashreplace").decode()
    style = "\n".join(map(_source, _STYLES))
    script = '(() => {\n"use strict";\n' + "\n".join(map(_source, _SCRIPTS)) + "})();"
    return Template(_source("static/page.html")).substitute(
        data=data, style=style, script=script, style_hash=_hash(style), script_hash=_hash(script)
    )


def _source(name: str) -> str:
    return resources.files("tftm.report").joinpath(name).read_text("utf-8")


def _hash(source: str) -> str:
    """Return the hash by which a Content-Security-Policy allows this script or style."""
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
