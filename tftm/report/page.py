"""The report's contents, styles and scripts, joined into one page."""

import base64
import hashlib
import html
import json
from collections.abc import Iterable
from importlib import resources
from string import Template
from typing import Any

from tftm.core.settings import PUBLIC_TERM_DOCUMENTS
from tftm.models.base import TopicModel
from tftm.report.contents import gather
from tftm.runtime.files import PathLike, check_output, replacing_output

_SCRIPTS = ("elements.js", "charts.js", "map.js", "overview.js", "detail.js", "page.js")


class Report:
    """A page about `model` and its results on `texts`. A notebook shows it inline.

    `labels` give precision and recall, out of fold for training texts; texts that share one of
    `groups` stay in one fold. `by` holds a value for each text, such as its ward, by which the
    counts are split, and `by_name` says what those values are. Word lists leave out terms found
    in fewer than `min_documents` training texts. No text is quoted unless `examples` says how
    many to show for each label; quotations go by `ids`, or else by numbers from 1.
    """

    def __init__(
        self,
        model: TopicModel,
        texts: Any,
        labels: Any = None,
        *,
        ids: Iterable[Any] | None = None,
        groups: Iterable[Any] | None = None,
        by: Iterable[Any] | None = None,
        by_name: str | None = None,
        examples: int = 0,
        min_documents: int = PUBLIC_TERM_DOCUMENTS,
    ) -> None:
        self.html = render(
            gather(model, texts, labels, ids, groups, by, by_name, examples, min_documents)
        )

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Without `overwrite`, the page replaces nothing but an untouched earlier one."""
        with replacing_output(path, overwrite=overwrite) as scratch:
            scratch.write_bytes(self.html.encode())

    def _repr_html_(self) -> str:
        return (
            '<iframe title="Model report" sandbox="allow-scripts" width="100%" height="760" '
            f'style="border: 1px solid #ddd" srcdoc="{html.escape(self.html)}"></iframe>'
        )


def write_report(
    model: TopicModel,
    path: PathLike,
    texts: Any,
    labels: Any = None,
    *,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Write the page to `path`, atomically. Options as for `Report`."""
    check_output(path, overwrite=overwrite)
    Report(model, texts, labels, **options).save(path, overwrite)


def render(contents: dict[str, Any]) -> str:
    data = json.dumps(contents, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    # With no "<", no text can end the element. A lone surrogate becomes a JSON escape.
    data = data.replace("<", r"\u003c").encode(errors="backslashreplace").decode()
    style = _source("page.css")
    script = '(() => {\n"use strict";\n' + "\n".join(map(_source, _SCRIPTS)) + "})();"
    return Template(_source("page.html")).substitute(
        data=data, style=style, script=script, style_hash=_hash(style), script_hash=_hash(script)
    )


def _source(name: str) -> str:
    return resources.files("tftm.report").joinpath(name).read_text("utf-8")


def _hash(source: str) -> str:
    """As a Content-Security-Policy names the one script or style that it allows."""
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
