"""Tracing a function once for each shape, and controlling how XLA compiles it."""

from collections.abc import Callable
from functools import wraps
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import DTypeLike

from tftm.runtime.unpublished import call_unchecked, dynamic_update_slice, optimization_barrier

TRACES_KEPT = 16  # for each function; older traces are dropped
_ALIGNMENT = 64  # bytes, as TensorFlow's kernels expect


class Handle(NamedTuple):
    """A reference to a variable, which a graph can choose among others while it runs.

    XLA updates a variable in place, whereas it would copy a tensor at every call.
    """

    resource: tf.Tensor
    spec: tf.TensorSpec

    @classmethod
    def of(cls, variable: tf.Variable) -> Handle:
        return cls(variable.handle, tf.TensorSpec(variable.shape, variable.dtype))

    def read(self) -> tf.Tensor:
        value = tf.raw_ops.ReadVariableOp(resource=self.resource, dtype=self.spec.dtype)
        return tf.ensure_shape(value, self.spec.shape)

    def write(self, value: tf.Tensor) -> None:
        tf.raw_ops.AssignVariableOp(resource=self.resource, value=value)


def per_shape(jit_compile: bool = False) -> Callable[[Callable], Callable]:
    """Return a decorator like `tf.function` that traces once for each set of argument shapes.

    Retracing is intended here, so this avoids TensorFlow's warning about it, and also its slow
    matching of nested arguments. Any argument but a tensor is a constant of the trace.
    """

    def decorate(function: Callable) -> Callable:
        traces: dict[tuple, tf.types.experimental.ConcreteFunction] = {}

        def trace_for(
            arguments: tuple, leaves: list[object]
        ) -> tf.types.experimental.ConcreteFunction:
            nesting = tf.nest.map_structure(lambda _: 0, arguments)
            constants = [None if isinstance(leaf, tf.Tensor) else leaf for leaf in leaves]

            def of_flat(*flat: tf.Tensor) -> object:
                tensors = iter(flat)
                merged = [next(tensors) if leaf is None else leaf for leaf in constants]
                return function(*tf.nest.pack_sequence_as(nesting, merged))

            specs = (tf.TensorSpec(leaf.shape, leaf.dtype) for leaf in _tensors(leaves))
            traced = tf.function(of_flat, jit_compile=jit_compile, autograph=False)
            return traced.get_concrete_function(*specs)

        @wraps(function)
        def call(*arguments: object) -> object:
            leaves = tf.nest.flatten(arguments)
            shapes = tuple(
                (tuple(leaf.shape), leaf.dtype) if isinstance(leaf, tf.Tensor) else leaf
                for leaf in leaves
            )
            if (trace := traces.get(shapes)) is None:
                trace = traces.setdefault(shapes, trace_for(arguments, leaves))
                for oldest in list(traces)[:-TRACES_KEPT]:
                    traces.pop(oldest, None)
            return call_unchecked(trace, _tensors(leaves))

        return call

    return decorate


def _tensors(leaves: list[object]) -> list[tf.Tensor]:
    return [leaf for leaf in leaves if isinstance(leaf, tf.Tensor)]


def shareable_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Return zeros that are aligned for `shared`. Only pages that are written take memory."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    buffer = np.zeros(size + _ALIGNMENT, np.uint8)
    first = -buffer.ctypes.data % _ALIGNMENT
    return buffer[first : first + size].view(dtype).reshape(shape)


def shared(array: np.ndarray) -> tf.Tensor:
    """Return a tensor that uses the array's memory, so that the corpus is never held twice."""
    return tf.experimental.dlpack.from_dlpack(array.__dlpack__())


def barrier(value: tf.Tensor) -> tf.Tensor:
    """Compute a value once: XLA's fusion would repeat it inside each consumer."""
    return optimization_barrier(value)


def single_threaded(value: tf.Tensor) -> tf.Tensor:
    """Act as `barrier`, and also stop XLA from splitting the work among its own threads.

    XLA splits any op but an update in place, so the value is written as one. Bands already fill the
    cores, and handing work to other threads only stalls them.
    """
    buffer = barrier(tf.zeros([value.shape[0] + 1, *value.shape[1:]], value.dtype))
    return barrier(dynamic_update_slice(buffer, value, [0] * value.shape.rank))[:-1]


def with_row(table: tf.Tensor, number: tf.Tensor, row: tf.Tensor) -> tf.Tensor:
    """Return the table with row `number` replaced, in place."""
    return dynamic_update_slice(table, tf.cast(row, table.dtype)[None], [number, 0])
