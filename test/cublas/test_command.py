"""The `tilegemm` command. The wheel must be installed."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import tilegemm


def run(*words, command=("tilegemm",), **variables):
    return subprocess.run([*command, *words], env=os.environ | variables, capture_output=True, text=True, check=False)


def test_arguments_arrive_as_they_were_typed():
    words = ["--report", "--", "a b", "$HOME", "", "*", "-h"]
    result = run("run", "--", "printf", "[%s]", *words)
    assert (result.stdout, result.stderr) == ("".join(f"[{word}]" for word in words), "")


def test_the_exit_status_and_signals_are_the_program_s():
    assert run("run", "--", "bash", "-c", "ls >/dev/null; exit 42").returncode == 42
    assert run("run", "--", "bash", "-c", "kill -TERM $$").returncode == -signal.SIGTERM
    ignored = ["grep", "SigIgn", "/proc/self/status"]
    assert run("run", "--", *ignored).stdout == run(*ignored, command=()).stdout


def test_only_the_drop_in_s_variables_are_added():
    variables = {"LD_PRELOAD": "libm.so.6", "LANG": "C"}
    before = set(run("-0", command=["env"], **variables).stdout.split("\0"))
    after = set(run("run", "--emulate", "--check", "tilegemm", "run", "env", "-0", **variables).stdout.split("\0"))
    added = dict(entry.split("=", 1) for entry in after - before)
    assert [Path(entry).name for entry in added.pop("LD_PRELOAD").split(":")] == ["libm.so.6", "libtilegemm_cublas.so"]
    assert Path(added.pop("LD_AUDIT")).name == "libtilegemm_audit.so"
    assert added == {"TILEGEMM_MATH": "emulated", "TILEGEMM_CHECK": "1"}


@pytest.mark.parametrize(
    ("words", "status", "says"), [([], 2, "needs a program"), (["no such"], 127, "'no such'"), (["/"], 126, "'/'")]
)
def test_a_bad_program_is_named(words, status, says):
    result = run("run", "--", *words)
    assert result.returncode == status
    assert says in result.stderr


@pytest.mark.parametrize(
    ("folder", "says"), [("with space", "libtilegemm_cublas.so"), ("with$dollar", "cannot be given a path")]
)
def test_an_unusual_install_path_works_or_is_named(tmp_path, folder, says):
    shutil.copytree(Path(tilegemm.__file__).parent, tmp_path / folder / "tilegemm")
    result = run(
        "run", "cat", "/proc/self/maps", command=[sys.executable, "-m", "tilegemm"], PYTHONPATH=str(tmp_path / folder)
    )
    assert says in result.stdout + result.stderr
    assert "ld.so" not in result.stderr


def test_info_shows_the_libraries_and_the_cache(tmp_path):
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels" / "kernel-1").write_bytes(bytes(2**20))
    shown = dict(line.split(":", 1) for line in run("info", TILEGEMM_CACHE=str(tmp_path)).stdout.splitlines())
    assert shown["cache"].strip() == f"{tmp_path}/kernels, 1 entries, 1.0 MiB"
    assert Path(shown["drop-in"].strip()).is_file()
    assert Path(shown["NVRTC"].strip()).is_file()
    assert "GPU" in shown
