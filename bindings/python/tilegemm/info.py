"""What `tilegemm info` shows."""

import ctypes
import os
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from tilegemm.launch import DROP_IN, LIBRARIES

# The numbers of CUdevice_attribute.
MULTIPROCESSORS, MAJOR, MINOR = 16, 75, 76


def gpus() -> list[str]:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return ["none, since no driver was found"]
    number = ctypes.c_int()
    if (error := driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(number))) != 0:
        return [f"none, since the driver answers with error {error}"]

    def describe(device: int) -> str:
        def attribute(which: int) -> int:
            driver.cuDeviceGetAttribute(ctypes.byref(number), which, device)
            return number.value

        name = ctypes.create_string_buffer(256)
        driver.cuDeviceGetName(name, len(name), device)
        return f"{name.value.decode()}, sm_{attribute(MAJOR)}{attribute(MINOR)}, {attribute(MULTIPROCESSORS)} SMs"

    return [describe(device) for device in range(number.value)]


def found(name: str) -> str:
    """The file that the loader takes for a library, with NVIDIA's wheels first, as Python programs have them."""
    in_wheel = LIBRARIES.parents[1] / "nvidia" / "cu13" / "lib" / name
    if in_wheel.exists():
        return str(in_wheel)
    try:
        ctypes.CDLL(name)
    except OSError as error:
        return f"not found ({error})"
    maps = Path("/proc/self/maps").read_text().splitlines()
    return next((line.split(maxsplit=5)[5] for line in maps if f"/{Path(name).name}" in line), name)


def cache() -> str:
    places = [("TILEGEMM_CACHE", "."), ("XDG_CACHE_HOME", "tilegemm"), ("HOME", ".cache/tilegemm")]
    folder = next((Path(os.environ[name], rest, "kernels") for name, rest in places if os.environ.get(name)), None)
    if folder is None:
        return "none, since neither TILEGEMM_CACHE nor HOME is set"
    sizes = [entry.stat().st_size for entry in folder.glob("kernel-*")]
    return f"{folder}, {len(sizes)} entries, {sum(sizes) / 2**20:.1f} MiB"


def lines() -> Iterator[str]:
    yield f"version: {version('tilegemm')}"
    for gpu in gpus():
        yield f"GPU:     {gpu}"
    yield f"drop-in: {LIBRARIES / DROP_IN}"
    yield f"cuBLAS:  {found('libcublas.so.13')}"
    yield f"NVRTC:   {found(os.environ.get('TILEGEMM_NVRTC') or 'libnvrtc.so.13')}"
    yield f"cache:   {cache()}"
