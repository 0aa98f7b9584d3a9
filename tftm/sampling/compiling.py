"""Tracing once a shape, and steering what XLA makes of the trace."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

TRACES_KEPT = 16
_ALIGNMENT = 64  # bytes, as TensorFlow's kernels expect


class Handle(NamedTuple):
    """A variable in a form that a graph can choose while it runs. XLA updates a variable in
    place, where it would copy a tensor at every call."""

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
    """`tf.function` for nested tensors, traced once a shape. That is the plan here, so it spares
    TensorFlow's warning about retracing, and its slow matching of nested arguments. Anything but
    a tensor is a constant of the trace."""

    def decorate(function: Callable) -> Callable:
        traces: dict[tuple, Any] = {}

        def trace_for(arguments: tuple, leaves: list[Any]) -> Any:
            nesting = tf.nest.map_structure(lambda _: 0, arguments)
            constants = [None if isinstance(leaf, tf.Tensor) else leaf for leaf in leaves]

            def of_flat(*flat: tf.Tensor) -> Any:
                tensors = iter(flat)
                merged = [next(tensors) if leaf is None else leaf for leaf in constants]
                return function(*tf.nest.pack_sequence_as(nesting, merged))

            specs = (tf.TensorSpec(each.shape, each.dtype) for each in _tensors(leaves))
            traced = tf.function(of_flat, jit_compile=jit_compile, autograph=False)
            return traced.get_concrete_function(*specs)

        @wraps(function)
        def call(*arguments: Any) -> Any:
            leaves = tf.nest.flatten(arguments)
            shapes = tuple(
                (tuple(leaf.shape), leaf.dtype) if isinstance(leaf, tf.Tensor) else leaf
                for leaf in leaves
            )
            if (trace := traces.get(shapes)) is None:
                trace = traces.setdefault(shapes, trace_for(arguments, leaves))
                for oldest in list(traces)[:-TRACES_KEPT]:
                    traces.pop(oldest, None)
            # A plain call would check every argument again, which takes as long as a small sweep.
            return trace._call_flat(_tensors(leaves), trace.captured_inputs)  # noqa: SLF001

        return call

    return decorate


def _tensors(leaves: list[Any]) -> list[tf.Tensor]:
    return [leaf for leaf in leaves if isinstance(leaf, tf.Tensor)]


def shareable_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array for `shared`. The system gives it memory only where it is written."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    room = np.zeros(size + _ALIGNMENT, np.uint8)
    first = -room.ctypes.data % _ALIGNMENT
    return room[first : first + size].view(dtype).reshape(shape)


def shared(array: np.ndarray) -> tf.Tensor:
    """A tensor on the array's own memory, so that the corpus is never held twice."""
    return tf.experimental.dlpack.from_dlpack(array.__dlpack__())


def _xla() -> ModuleType:
    """TensorFlow does not publish it. Only training may depend on it."""
    return import_module("tensorflow.compiler.tf2xla.python.xla")


def barrier(value: tf.Tensor) -> tf.Tensor:
    """Compute a value once: XLA's fusion would repeat it inside each consumer."""
    return _xla().optimization_barrier(value)[0]


def single_threaded(value: tf.Tensor) -> tf.Tensor:
    """`barrier`, and without XLA sharing the work among its own threads, which it does for any op
    but an update in place. Bands already fill the cores, so handing work over only stalls them."""
    room = barrier(tf.zeros([value.shape[0] + 1, *value.shape[1:]], value.dtype))
    return barrier(_xla().dynamic_update_slice(room, value, [0] * value.shape.rank))[:-1]


def with_row(table: tf.Tensor, number: tf.Tensor, row: tf.Tensor) -> tf.Tensor:
    """The table with one row replaced, in place."""
    return _xla().dynamic_update_slice(table, tf.cast(row, table.dtype)[None], [number, 0])
