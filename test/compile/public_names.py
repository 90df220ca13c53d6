"""Compares the headers' public names with those of docs/reference.md, in both directions. It needs Universal Ctags."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
QUALIFIERS = "TILEGEMM_HOST_DEVICE,TILEGEMM_DEVICE,TILEGEMM_OUTLINE,__attribute__+,alignas+,requires+"
NAMESPACES = ("blas", "device", "epilogue", "nccl", "testing")
# A friend for the library's own use, and the workings of a shipped op.
NOT_FOR_USERS = re.compile(r"geometry_of|epilogue::LogSumExp::.*")


def in_headers() -> set[str]:
    """A nested type's members count as the outer type's."""
    command = ["ctags", "-R", "--map-C++=+.cuh", "--fields=+a", "--kinds-C++=+p-n", "-I", QUALIFIERS]
    tags = subprocess.run([*command, "--output-format=json", ROOT / "include"], capture_output=True, check=True).stdout
    names = set()
    for tag in map(json.loads, tags.splitlines()):
        name, scope = tag["name"], tag.get("scope", "").split("::")
        if tag["kind"] == "macro" and name.startswith("TILEGEMM_VERSION"):
            names.add(name)
        is_hidden = "detail" in scope or tag.get("access", "public") != "public" or tag.get("scopeKind") == "function"
        if scope[0] == "tilegemm" and not is_hidden and name != scope[-1] and re.fullmatch(r"[A-Za-z]\w*", name):
            depth = 3 if scope[1:2] and scope[1] in NAMESPACES else 2
            names.add("::".join([*scope[1:depth], name]))
    return {name for name in names if not NOT_FOR_USERS.fullmatch(name)}


def in_reference() -> set[str]:
    """A row's first cell has names, and its second the members of the first of those."""
    names, prefix = set(), ""
    for line in (ROOT / "docs/reference.md").read_text().splitlines():
        if line.startswith("## "):
            prefix = "".join(f"{space}::" for space in re.findall(r"`tilegemm::(\w+)`", line))
        if line.startswith("| `"):
            own, members = (re.findall(r"`(\w+)", cell) for cell in line.split("|")[1:3])
            names |= {prefix + name for name in own} | {f"{prefix}{own[0]}::{member}" for member in members}
    return names


def main() -> None:
    if shutil.which("ctags") is None:
        print("Skipped: Universal Ctags is not installed")
        sys.exit(77)
    headers, reference = in_headers(), in_reference()
    if headers != reference:
        sys.exit(f"not documented: {sorted(headers - reference)}\nnot in the headers: {sorted(reference - headers)}")
    print(f"{len(headers)} names")


if __name__ == "__main__":
    main()
