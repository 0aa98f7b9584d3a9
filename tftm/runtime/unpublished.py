"""Every use of an API that its library does not publish.

Any release of TensorFlow or SciPy may change these without notice. Each section says why the
published API will not do, and what to check after an upgrade.
"""

from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse
from scipy.sparse import _sparsetools

if TYPE_CHECKING:
    import tensorflow as tf
    from tensorflow.types.experimental import ConcreteFunction


# TensorFlow's wrappers of XLA's own ops
#
# Why: no published op stops XLA from fusing, or updates a slice in place.
# On an upgrade: run tests/sampling, and time the sampler. With XLA_FLAGS=--xla_dump_to=DIR,
# `outer_dimension_partitions` on anything but a scatter in the loop's body means that XLA has
# begun to split an op over its own threads.


def _xla() -> ModuleType:
    """Import the module on first use, so that saved models still score if TensorFlow moves it."""
    return import_module("tensorflow.compiler.tf2xla.python.xla")


def optimization_barrier(value: tf.Tensor) -> tf.Tensor:
    """Return `value` through an op that XLA does not optimise across."""
    return _xla().optimization_barrier(value)[0]


def dynamic_update_slice(
    table: tf.Tensor, update: tf.Tensor, start: Sequence[tf.Tensor | int]
) -> tf.Tensor:
    """Return `table` with `update` written at the index `start`. XLA does that in place."""
    return _xla().dynamic_update_slice(table, update, start)


# Calling a traced function without checking its arguments
#
# Why: a plain call checks every argument again. That takes as long as a small Gibbs sweep, and a
# fifth of the time to score a short text.
# On an upgrade: run tests/sampling and tests/runtime/test_tracing.py. Both calls must still take
# the captured inputs after the arguments. If a plain call has become as fast, use that instead.


def call_unchecked(function: ConcreteFunction, tensors: list[tf.Tensor]) -> object:
    """Call `function`, eagerly or inside a graph, and return its results in their nesting."""
    return function._call_flat(tensors, function.captured_inputs)  # noqa: SLF001


def call_for_flat_results(
    function: ConcreteFunction, tensors_and_captures: Sequence[tf.Tensor]
) -> Sequence[tf.Tensor]:
    """Call `function` with no support for gradients, and return its results as a flat list."""
    return function.inference_fn.call_flat(*tensors_and_captures)


# SciPy's kernels for `sparse @ dense`
#
# Why: SciPy publishes no way to add a product in place, or to multiply by some rows without
# copying them, and the copies took longer than the products.
# On an upgrade: run the tests that compare these two functions with `@`. The kernels check no
# bounds, so a change in the order of their arguments may crash instead of raising an error.


def add_product(
    total: np.ndarray, matrix: sparse.csr_array, rows: slice, dense: np.ndarray
) -> None:
    """Do `total += matrix[rows] @ dense`, for contiguous arrays of the matrix's dtype."""
    stored = (matrix.indptr[rows.start : rows.stop + 1], matrix.indices, matrix.data)
    _sparsetools.csr_matvecs(len(total), *dense.shape, *stored, dense.ravel(), total.ravel())


def add_transposed_product(
    total: np.ndarray, matrix: sparse.csr_array, rows: slice, dense: np.ndarray
) -> None:
    """Do `total += matrix[rows].T @ dense`, for contiguous arrays of the matrix's dtype."""
    stored = (matrix.indptr[rows.start : rows.stop + 1], matrix.indices, matrix.data)
    _sparsetools.csc_matvecs(len(total), *dense.shape, *stored, dense.ravel(), total.ravel())


class HidesFittedAttributes:
    """Keeps an estimator's fitted attributes out of its display in a notebook.

    scikit-learn would build dense Φ for it, and print private terms. It has no published way to
    turn that off. On an upgrade, the test of a notebook's display shows whether this still works.
    """

    def _get_fitted_attr_html(self, doc_link: str = "") -> dict[str, object]:
        return {}
