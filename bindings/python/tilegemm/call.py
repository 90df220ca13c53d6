"""One call's arrays, on the GPU and the stream of the library that its result belongs to."""

import contextlib
from collections.abc import Iterator
from math import prod
from typing import Any

from . import _native
from ._native import Matrix
from .libraries import LEGACY_STREAM, NO_STREAM, gpu_of, library_of
from .words import require


class Call:
    def __init__(self, leader: Any) -> None:
        self.gpu = gpu_of(leader)
        self.library = library_of(leader)
        self.own_stream = self.library.stream_on(self.gpu)
        self.stream = self.own_stream or LEGACY_STREAM
        self.foreign: list[object] = []  # arrays that another stream may reuse or read as soon as the call returns

    def export(self, array: Any) -> object:
        gpu_of(array)
        library = library_of(array)
        if self.own_stream is not None and type(library) is type(self.library):
            return library.export(array, NO_STREAM)
        self.foreign.append(library.export(array, self.stream))
        return self.foreign[-1]

    def vector(self, array: Any) -> object:
        gpu_of(array)
        return self.export(library_of(array).contiguous(array))

    def input(self, array: Any, batch: tuple[int, ...]) -> Matrix:
        """Of a matrix, a batch, or a vector as one row. It is copied only if no view can express it."""
        library = library_of(array)
        own_batch = tuple(array.shape[:-2])
        is_shared = prod(own_batch) == 1
        if (is_shared or prod(own_batch) == prod(batch)) and library.holds_its_values(array):
            matrix = _native.matrix_of(self.export(array), int(array.ndim > 1), 1)
            if matrix is not None:
                return matrix
        copy = library.copy(array, (*(own_batch if is_shared else batch), *array.shape[-2:]))
        return self.output(copy, array.ndim > 1, True)

    def output(self, array: Any, has_rows: bool, has_cols: bool) -> Matrix:
        """A side for which the array has no dimension has the size 1."""
        matrix = _native.matrix_of(self.export(array), int(has_rows), int(has_cols))
        if matrix is None or not library_of(array).holds_its_values(array):
            raise ValueError("tilegemm: `out` must have contiguous rows or columns, and evenly spaced batches")
        return matrix


def check_out(out: Any, shape: tuple[int, ...]) -> None:
    gpu_of(out)
    require(tuple(out.shape) == shape, f"`out` is {tuple(out.shape)}, but the result is {shape}")
    require(not library_of(out).is_immutable(out), "JAX's arrays cannot be changed, so none can be `out`")


@contextlib.contextmanager
def call_for(leader: Any) -> Iterator[Call]:
    call = Call(leader)
    with call.library.on_gpu(call.gpu):
        yield call
    if call.foreign:
        _native.synchronize(call.gpu, call.stream)
