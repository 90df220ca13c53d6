"""What DLPack leaves out: how each array library makes an array, and which stream it is using."""

import contextlib
import sys
from collections.abc import Callable
from typing import Any, cast

from .words import require

# DLPack's numbers.
NO_STREAM, LEGACY_STREAM = -1, 1
GPU_MEMORY = (2, 13)


def gpu_of(array: Any) -> int:
    if not hasattr(array, "__dlpack__"):
        raise TypeError(f"tilegemm: a {type(array).__name__} is not an array that supports DLPack")
    kind, number = array.__dlpack_device__()
    require(kind in GPU_MEMORY, f"the arrays must be on one GPU, but a {type(array).__name__} is not in a GPU's memory")
    return int(number)


class Library:
    """Any that follows the array API standard, as JAX does. It does not say which stream it uses."""

    def empty(self, like: Any, shape: tuple[int, ...]) -> Any:
        return self.namespace_of(like).empty(shape, dtype=like.dtype, device=like.device)

    def copy(self, array: Any, shape: tuple[int, ...]) -> Any:
        """A new row-major array, broadcast to the shape."""
        module = self.namespace_of(array)
        flat = module.reshape(module.broadcast_to(array, shape), (-1,))
        return module.reshape(module.asarray(flat, copy=True), shape)

    def contiguous(self, array: Any) -> Any:
        return self.copy(array, tuple(array.shape)) if hasattr(array, "__array_namespace__") else array

    def holds_its_values(self, array: Any) -> bool:
        return True

    def is_immutable(self, array: Any) -> bool:
        return type(array).__module__.startswith("jax")

    def stream_on(self, gpu: int) -> int | None:
        return None

    def on_gpu(self, gpu: int) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext()

    def export(self, array: Any, stream: int) -> object:
        """The array's library makes the stream wait for it. Given a version, it says whether it may be written."""
        return array.__dlpack__(stream=stream, max_version=(1, 0))

    def allocator(self) -> Callable[[int, int], object] | None:
        return None

    @staticmethod
    def namespace_of(array: Any) -> Any:
        if not hasattr(array, "__array_namespace__"):
            kind = type(array).__name__
            raise TypeError(f"tilegemm: a {kind} cannot be made or copied, so give contiguous arrays and `out`")
        return array.__array_namespace__()


class CuPy(Library):
    def __init__(self) -> None:
        self.cupy = sys.modules["cupy"]

    def empty(self, like: Any, shape: tuple[int, ...]) -> Any:
        return self.cupy.empty(shape, like.dtype)

    def copy(self, array: Any, shape: tuple[int, ...]) -> Any:
        return self.cupy.broadcast_to(array, shape).copy("C")

    def contiguous(self, array: Any) -> Any:
        return self.cupy.ascontiguousarray(array)

    def stream_on(self, gpu: int) -> int:
        return int(self.cupy.cuda.get_current_stream(gpu).ptr)

    def on_gpu(self, gpu: int) -> contextlib.AbstractContextManager[Any]:
        return cast(contextlib.AbstractContextManager[Any], self.cupy.cuda.Device(gpu))

    def allocator(self) -> Callable[[int, int], object]:
        return lambda size, _: self.export(self.cupy.empty(size, "uint8"), NO_STREAM)


class PyTorch(Library):
    def __init__(self) -> None:
        self.torch = sys.modules["torch"]

    def empty(self, like: Any, shape: tuple[int, ...]) -> Any:
        return like.new_empty(shape)

    def copy(self, array: Any, shape: tuple[int, ...]) -> Any:
        return array.new_empty(shape).copy_(array)

    def contiguous(self, array: Any) -> Any:
        return array.resolve_conj().resolve_neg().contiguous()

    def holds_its_values(self, array: Any) -> bool:
        return not (array.is_conj() or array.is_neg())

    def stream_on(self, gpu: int) -> int:
        return int(self.torch.cuda.current_stream(gpu).cuda_stream)

    def on_gpu(self, gpu: int) -> contextlib.AbstractContextManager[Any]:
        return cast(contextlib.AbstractContextManager[Any], self.torch.cuda.device(gpu))

    def export(self, array: Any, stream: int) -> object:
        is_tracked = array.requires_grad and self.torch.is_grad_enabled()
        require(not is_tracked, "a tensor needs a gradient, which only the operators of tilegemm_torch give")
        return super().export(array.detach(), stream)

    def allocator(self) -> Callable[[int, int], object]:
        return lambda size, gpu: self.torch.empty(size, dtype=self.torch.uint8, device=gpu)


def library_of(array: Any) -> Library:
    packages = {kind.__module__.partition(".")[0] for kind in type(array).__mro__}
    return CuPy() if "cupy" in packages else PyTorch() if "torch" in packages else Library()
