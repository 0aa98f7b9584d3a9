"""Exporting a model's scoring graph as a TensorFlow SavedModel, which runs without tftm."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tensorflow as tf

from tftm.data.documents import UNKNOWN
from tftm.data.rankings import DEFAULT_DEPTH
from tftm.errors import UserError
from tftm.inference.fitted_model import FittedModel
from tftm.runtime.files import PathLike, scratch_folder
from tftm.runtime.threads import on_cpu
from tftm.tensors.bags import Tokens
from tftm.text import markup, tokenizer

_SAVED_MODEL_FILES = {"saved_model.pb", "fingerprint.pb", "variables", "assets"}


@on_cpu()
def export(model: FittedModel, folder: PathLike, overwrite: bool = False) -> str:
    """Write the SavedModel in place of any earlier one, and return a sentence on its input."""
    if model.encoder_identity:
        raise UserError(
            "a model with an encoder cannot be exported, as the encoder's tokeniser is no "
            "TensorFlow op; use the model file, or train without the encoder"
        )
    target = Path(folder).resolve()
    present = set(os.listdir(target)) if target.is_dir() else set()
    holds_other_files = bool(present) and not {"saved_model.pb"} <= present <= _SAVED_MODEL_FILES
    if (holds_other_files or target.is_file()) and not overwrite:
        raise UserError(
            f"{folder} holds something other than a SavedModel; name another, or add --overwrite"
        )
    module = _ServingModule(model)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder(target) as scratch:
            tf.saved_model.save(module, str(scratch / "new"), {"serving_default": module.serve})
            if holds_other_files:  # What else the folder holds stays.
                shutil.copytree(scratch / "new", target, dirs_exist_ok=True)
            else:
                if target.exists():
                    target.rename(scratch / "old")
                (scratch / "new").rename(target)
    except (OSError, tf.errors.OpError) as error:
        raise UserError(f"cannot write {folder}: {str(error).splitlines()[0]}") from error
    if model.lexicon.form == "strings":
        return "The signature serving_default takes `texts`, a vector of raw strings."
    return (
        "The model was not fitted on raw strings, so the signature serving_default takes "
        "`tokens`, a [texts, tokens] table of strings padded with empty ones."
    )


class _ServingModule(tf.Module):
    """Runs the same ops as `predict`, with strings as input and label names as output."""

    def __init__(self, model: FittedModel) -> None:
        super().__init__()
        scorer, lexicon = model.scorer, model.lexicon
        labels, names = [*map(str, model.labels.labels), ""], [*model.labels.names, ""]
        depth = min(max(scorer.rule.max_labels, DEFAULT_DEPTH), len(model.labels))
        rule = np.array(scorer.rule, np.float32)

        def answer(tokens: Tokens) -> dict[str, tf.Tensor]:
            ranked = scorer.rank(
                lexicon.n_topical, tokens, depth, tf.constant(model.suggestible_labels()), rule
            )
            width = tf.maximum(tf.reduce_max(ranked.n_chosen), DEFAULT_DEPTH)
            shown = (ranked.labels[:, :width] >= 0) & ranked.has_words[:, None]
            best = tf.where(shown, ranked.labels[:, :width], len(labels) - 1)
            return {
                "labels": tf.gather(labels, best),
                "names": tf.gather(names, best),
                "scores": tf.where(shown, ranked.scores[:, :width], 0.0),
                "chosen": tf.sequence_mask(ranked.n_chosen, tf.shape(best)[1]),
            }

        def of_texts(texts: tf.Tensor) -> dict[str, tf.Tensor]:
            texts = self._cleaner(texts) if lexicon.tokenizer_version > 1 else texts
            looked_up = self._reader.look_up(*tokenizer.decode_texts(texts))
            return answer(Tokens.of_offsets(*looked_up[:4]))

        def of_tokens(tokens: tf.Tensor) -> dict[str, tf.Tensor]:
            rows = tf.ragged.boolean_mask(tokens, tokens != "")
            terms = self._words.lookup(rows.values)
            keys, is_form_match = (tf.zeros_like(terms, dtype) for dtype in (tf.int64, tf.bool))
            return answer(Tokens.of_offsets(terms, rows.row_splits, keys, is_form_match))

        # A SavedModel has to own every lookup table that its graph uses.
        self._scorers_tables = list(scorer.lookup_tables)
        serve: Callable[[tf.Tensor], dict[str, tf.Tensor]]
        if lexicon.form == "strings":
            self._reader, self._cleaner = lexicon.reader, markup.Cleaner()
            serve, input_spec = of_texts, tf.TensorSpec([None], tf.string, "texts")
        else:
            entries = tf.lookup.KeyValueTensorInitializer(lexicon.words, lexicon.word_terms)
            self._words = tf.lookup.StaticHashTable(entries, UNKNOWN)
            serve, input_spec = of_tokens, tf.TensorSpec([None, None], tf.string, "tokens")
        self.serve = tf.function(serve, input_signature=[input_spec], autograph=False)
