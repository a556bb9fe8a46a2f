import os
import subprocess
import sys

from tests.stage import ROOT

CALLER = """
import numpy as np
from callee import answer
from hetero_mazes.compiling import entry_point

@entry_point
def ask(values):
    return answer(values)

try:
    print(ask(np.arange(9)[:3]), len(ask.stats.cache_hits))
except IndexError:
    print("out of bounds")
"""
CALLEE = """
from hetero_mazes.compiling import jitable

@jitable
def answer(values):
    return values[{}]
"""


def python(*arguments, cwd, **variables):
    environment = {**os.environ, "NUMBA_BOUNDSCHECK": "0", **variables}
    return subprocess.run(
        [sys.executable, *arguments], cwd=cwd, env=environment, capture_output=True, text=True
    )


def test_the_cache_is_used_but_sees_an_edit_elsewhere_and_bounds_checks(tmp_path):
    def run(index, **variables):
        (tmp_path / "callee.py").write_text(CALLEE.format(index))
        variables["NUMBA_CACHE_DIR"] = str(tmp_path / "cache")
        return python("-B", "caller.py", cwd=tmp_path, **variables).stdout.strip()

    (tmp_path / "caller.py").write_text(CALLER)
    assert [run(1), run(1), run(5)] == ["1 0", "1 1", "5 0"]
    assert run(5, NUMBA_BOUNDSCHECK="1") == "out of bounds"


def test_the_engines_tests_pass_with_bounds_checks():
    tests = "tests/engine", "tests/envs/test_vector.py", "tests/baselines/tabular/test_loops.py"
    result = python("-m", "pytest", "-q", "-n0", *tests, cwd=ROOT, NUMBA_BOUNDSCHECK="1")
    assert result.returncode == 0, result.stdout


def test_a_command_says_once_that_it_is_compiling(tmp_path):
    show = "from hetero_mazes.cli import main; main(['generate', 'random', '--size', '4'])"
    first, second = (python("-c", show, cwd=ROOT, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert first.stderr == "hetero-mazes: compiling, which only a first use needs\n"
    assert (second.stderr, second.stdout) == ("", first.stdout)
