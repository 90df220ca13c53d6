"""Builds a stand-in for cuBLAS, and a client of it, from the declarations in cuBLAS's own header."""

import re
import subprocess
from pathlib import Path

STATUS = 1234
SERVED = (
    r"cublas([SDCZH](gemm(_v2|Batched|StridedBatched)?|(symm|hemm|syrk|herk|syr2k|her2k|trmm|trsm)_v2|syrkx|herkx|trsmBatched)"
    r"|[SC]gemmEx|[SD]gemmGroupedBatched|Gemm(Batched|StridedBatched|GroupedBatched)?Ex)(_64)?"
)
WATCHED = r"cublas(SetStream_v2|SetWorkspace_v2|Destroy_v2)"

# The handle is a pointer to the math mode, and its factors are on the device, where the drop-in does not read them.
GETTERS = """
int cublasGetStream_v2(int* handle, void** stream) { *stream = 0; return 0; }
int cublasGetPointerMode_v2(int* handle, int* mode) { *mode = 1; return 0; }
int cublasGetMathMode(int* handle, int* mode) { *mode = *handle; return 0; }
int cublasGetSmCountTarget(int* handle, int* count) { *count = 0; return 0; }
"""


def routines(header):
    """For each routine, its parameters after the handle: a name, and whether it has 64 bits."""
    text = re.sub(r"/\*.*?\*/", "", Path(header).read_text(), flags=re.S)
    found = {}
    for name, parameters in re.findall(r"CUBLASWINAPI\s+(\w+)\(([^;]*)\);", text):
        if re.fullmatch(SERVED, name) or re.fullmatch(WATCHED, name):
            found[name] = [
                (re.findall(r"\w+", words)[-1], bool(re.search(r"\*|int64_t|long|size_t|cudaStream_t", words)))
                for words in parameters.split(",")[1:]
            ]
    return found


def signature(name, parameters):
    rest = "".join(f", {'long' if wide else 'int'} p{i}" for i, (_, wide) in enumerate(parameters))
    return f"int {name}(int* handle{rest})"


def compile_c(source, output, *options):
    subprocess.run(["cc", "-x", "c", "-", "-x", "none", "-o", output, *options], input=source, text=True, check=True)


def compile_library(source, output):
    """As with NVIDIA's, its name is the version of its symbols."""
    versions = output.with_name("versions")
    versions.write_text(f"{output.name} {{ global: *; }};")
    compile_c(source, output, "-shared", "-fPIC", f"-Wl,-soname,{output.name},--version-script={versions}")
    return output


def build_library(folder, major, declared):
    """Each routine prints its name and its arguments."""
    source = "#include <stdio.h>\n" + GETTERS
    for name, parameters in declared.items():
        values = "".join(f", (long)p{i}" for i in range(len(parameters)))
        line = name + " %ld" * len(parameters)
        source += f'{signature(name, parameters)} {{ printf("{line}\\n"{values}); return {STATUS}; }}\n'
    return compile_library(source, folder / f"libcublas.so.{major}")


def build_client(output, library, declared, calls, math=0, by_dlsym=False):
    """It makes the calls, each a name and arguments, and fails unless all return the stand-in's status."""
    source = f"#include <dlfcn.h>\nint math = {math};\n"
    source += "".join(f"{signature(name, declared[name])};\n" for name in dict(calls))
    source += "int main() {\n"
    for name, arguments in calls:
        function = f'((__typeof__({name})*)dlsym(dlopen("{library.name}", RTLD_LAZY), "{name}"))' if by_dlsym else name
        source += f"if ({function}({', '.join(['&math', *map(str, arguments)])}) != {STATUS}) return 1;\n"
    compile_c(
        source + "}", output, *([] if by_dlsym else [library]), f"-Wl,--disable-new-dtags,-rpath,{library.parent}"
    )
    return output
