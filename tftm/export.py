"""A model's scoring graph as a SavedModel, which runs without tftm."""

import os
import secrets
import shutil
from pathlib import Path
from typing import Any

import tensorflow as tf

from tftm.errors import UserError
from tftm.files import PathLike
from tftm.models.base import TopicModel
from tftm.models.suggestions import USUAL_DEPTH
from tftm.scoring.bags import Tokens
from tftm.text import tokenizer
from tftm.text.documents import UNKNOWN

_SAVED_MODEL_FILES = {"saved_model.pb", "fingerprint.pb", "variables", "assets"}


def export(model: TopicModel, folder: PathLike) -> str:
    """Write the SavedModel, in place of any earlier one. Returns what its signature takes."""
    target = Path(folder).resolve()
    if target.exists() and not (target.is_dir() and set(os.listdir(target)) <= _SAVED_MODEL_FILES):
        raise UserError(f"{folder} holds something other than a SavedModel; name a new folder")
    served = _Served(model)
    scratch = target.with_name(f".{target.name}.{secrets.token_hex(4)}")
    try:
        scratch.mkdir(parents=True)
        tf.saved_model.save(served, str(scratch / "new"), {"serving_default": served.serve})
        if target.exists():
            target.rename(scratch / "old")
        (scratch / "new").rename(target)
    except (OSError, tf.errors.OpError) as error:
        raise UserError(f"cannot write {folder}: {str(error).splitlines()[0]}") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    if model.vocabulary_.form == "strings":
        return "The signature serving_default takes `texts`, a vector of raw strings."
    return (
        "The model was not fitted on raw strings, so the signature serving_default takes "
        "`tokens`, a [texts, tokens] table of strings padded with empty ones."
    )


class _Served(tf.Module):
    """The very ops that `predict` runs, with strings in and label names out."""

    def __init__(self, model: TopicModel) -> None:
        super().__init__()
        suggester, vocabulary = model._suggester, model.vocabulary_
        # A SavedModel has to own every lookup table that its graph uses.
        self._tables = list(suggester.scorer.lookup_tables)
        labels = [*map(str, model.classes_), ""]
        names = [*getattr(model, "label_names_", labels[:-1]), ""]
        depth = min(max(suggester.scorer.choice.most, USUAL_DEPTH), len(model.classes_))

        def answer(terms: tf.Tensor, offsets: tf.Tensor) -> dict[str, tf.Tensor]:
            tokens = Tokens.of_offsets(terms, offsets)
            ranked = suggester.rank_tokens(tokens, depth, tf.constant(suggester.usable))
            width = tf.maximum(tf.reduce_max(ranked.n_chosen), USUAL_DEPTH)
            shown = (ranked.labels[:, :width] >= 0) & ranked.has_words[:, None]
            best = tf.where(shown, ranked.labels[:, :width], len(labels) - 1)
            return {
                "labels": tf.gather(labels, best),
                "names": tf.gather(names, best),
                "scores": tf.where(shown, ranked.scores[:, :width], 0.0),
                "chosen": tf.sequence_mask(ranked.n_chosen, tf.shape(best)[1]),
            }

        def of_texts(texts: tf.Tensor) -> dict[str, tf.Tensor]:
            return answer(*self._reader.read(*tokenizer.decode_texts(texts))[:2])

        def of_tokens(tokens: tf.Tensor) -> dict[str, tf.Tensor]:
            rows = tf.ragged.boolean_mask(tokens, tokens != "")
            return answer(self._words.lookup(rows.values), rows.row_splits)

        serve: Any
        if vocabulary.form == "strings":
            self._reader = vocabulary.reader
            serve, given = of_texts, tf.TensorSpec([None], tf.string, "texts")
        else:
            entries = tf.lookup.KeyValueTensorInitializer(vocabulary.words, vocabulary.word_terms)
            self._words = tf.lookup.StaticHashTable(entries, UNKNOWN)
            serve, given = of_tokens, tf.TensorSpec([None, None], tf.string, "tokens")
        self.serve = tf.function(serve, input_signature=[given], autograph=False)
