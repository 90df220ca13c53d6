"""Compiles one call into a kernel set, and keeps that on disk. TVM FFI does the building, locking and loading."""

import contextlib
import functools
import hashlib
import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

import tvm_ffi
import tvm_ffi.cpp

PACKAGE = Path(__file__).parent
ARCHITECTURES = "TVM_FFI_CUDA_ARCH_LIST"
building = threading.Lock()

SOURCE = """{includes}#include "binding.cuh"
{declarations}
static int64_t run(Bytes workspace, {parameters}) {{
  const Launch launch(t0, workspace);
  return launch.{call};
}}

TVM_FFI_DLL_EXPORT_TYPED_FUNC(run, run);
"""

# The opt-in headers, by the words that need them.
HEADERS = {"Complex": "complex.cuh", "scaled<": "narrow.cuh"}


@functools.cache
def headers_digest() -> bytes:
    files = sorted([*PACKAGE.glob("*.cuh"), *(PACKAGE / "include" / "tilegemm").rglob("*.*")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


def build(name: str, source: str, architecture: str, folder: Path) -> str:
    # TVM FFI takes the architecture only from the environment, and left to itself it omits Hopper's "a".
    with building:
        before = os.environ.get(ARCHITECTURES)
        os.environ[ARCHITECTURES] = architecture
        try:
            return tvm_ffi.cpp.build_inline(
                name,
                cuda_sources=source,
                extra_cuda_cflags=["--split-compile=0", "-Xcompiler=-O1"],
                extra_include_paths=[str(PACKAGE), str(PACKAGE / "include")],
                build_directory=str(folder),
                backend="cuda",
            )
        finally:
            del os.environ[ARCHITECTURES]
            if before is not None:
                os.environ[ARCHITECTURES] = before


@functools.cache
def kernel_set(
    name: str, call: str, tensors: int, capability: tuple[int, int], declarations: str = ""
) -> Callable[..., int]:
    """`call` is a member of binding.cuh's Launch, with arguments made of so many tensors, named from t0 on."""
    source = SOURCE.format(
        includes="".join(f"#include <tilegemm/{header}>\n" for word, header in HEADERS.items() if word in call),
        declarations=declarations,
        parameters=", ".join(f"Tensor t{i}" for i in range(tensors)),
        call=call,
    )
    architecture = "9.0a" if capability == (9, 0) else "{}.{}".format(*capability)
    key = hashlib.sha256(headers_digest() + f"{tvm_ffi.__version__} {architecture} {source}".encode()).hexdigest()
    folder = Path(os.environ.get("TILEGEMM_CACHE", "~/.cache/tilegemm")).expanduser() / f"{name}_{key[:16]}"
    # This name appears only once the library is whole, so a process that finds it needs no lock.
    finished = folder / "finished.so"
    if not finished.exists():
        print(f"tilegemm: compiling {name} kernels for first use, in {folder}", file=sys.stderr, flush=True)
        start = time.monotonic()
        library = build(name, source, architecture, folder)
        with contextlib.suppress(FileExistsError):
            os.link(library, finished)
        print(f"tilegemm: compiled in {time.monotonic() - start:.0f} s", file=sys.stderr, flush=True)
    function: Callable[..., int] = tvm_ffi.load_module(str(finished)).run
    return function
