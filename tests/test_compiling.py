import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import baselines
import hetero_mazes as hm
from tests.stage import ROOT

CALLER = """
import numpy as np
from hetero_mazes.compiling import entry_point
from elsewhere import callee

@entry_point
def ask(values):
    return callee.answer(values)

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
DISTANCE = """
import types
import numpy as np
from hetero_mazes.planning.bfs import distances_to
print(distances_to(types.SimpleNamespace(walls=np.zeros((1, 2), bool), shape=(1, 2)), [0])[1])
"""
FIRST_USE = """
import hetero_mazes as hm
print(hm.Maze.from_text("A.a").num_agents, len(hm.floor._flood_fill.stats.cache_hits))
"""


def python(*arguments, cwd, **variables):
    environment = {**os.environ, "NUMBA_BOUNDSCHECK": "0", **variables}
    return subprocess.run(
        [sys.executable, *arguments], cwd=cwd, env=environment, capture_output=True, text=True
    )


def test_the_cache_is_used_but_sees_an_edit_in_another_folder_and_bounds_checks(tmp_path):
    def run(index, **variables):
        (tmp_path / "elsewhere/callee.py").write_text(CALLEE.format(index))
        variables["NUMBA_CACHE_DIR"] = str(tmp_path / "cache")
        return python("-B", "caller.py", cwd=tmp_path, **variables).stdout.strip()

    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "caller.py").write_text(CALLER)
    assert [run(1), run(1), run(5)] == ["1 0", "1 1", "5 0"]
    assert run(5, NUMBA_BOUNDSCHECK="1") == "out of bounds"


def test_the_cache_sees_an_edit_to_a_constant_in_floor_py(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(ROOT / "hetero_mazes", tmp_path / "hetero_mazes", ignore=ignored)
    floor = package / "floor.py"

    def distance():
        return python("-B", "-c", DISTANCE, cwd=tmp_path, NUMBA_CACHE_DIR="").stdout.strip()

    before = distance()
    floor.write_text(floor.read_text().replace("STOP = range(5)", "STOP = 0, 1, 2, 3, 3"))
    assert (before, distance()) == ("1", str(2**31 - 1))  # the search no longer tries RIGHT


def test_the_tests_of_compiled_code_pass_with_bounds_checks():
    """The slowest are left out, since others call the same entry points."""
    tests = "tests/engine", "tests/envs/test_vector.py", "tests/baselines/tabular/test_loops.py"
    tests += ("tests/baselines/tabular/test_policy.py",)
    slow = "brute_force or slow_model or solves_every_maze or any_maze_that_changes"
    tests += "tests/planning", "tests/generators", "-k", f"not ({slow})"
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0"}  # optimising would only take longer
    result = python("-m", "pytest", "-q", "-n0", *tests, cwd=ROOT, **checked)
    assert result.returncode == 0, result.stdout


def test_a_command_says_once_that_it_is_compiling(tmp_path):
    show = "from hetero_mazes.cli import main; main(['generate', 'random', '--size', '4'])"
    first, second = (python("-c", show, cwd=ROOT, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert first.stderr == "hetero-mazes: compiling, which only a first use needs\n"
    assert (second.stderr, second.stdout) == ("", first.stdout)


@pytest.mark.skipif(sys.platform != "linux", reason="the home's cache is elsewhere")
def test_a_read_only_install_compiles_into_the_home_or_else_every_time(tmp_path):
    # A file in a folder's place stops even root from writing there.
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(ROOT / "hetero_mazes", tmp_path / "hetero_mazes", ignore=ignored)
    (package / "__pycache__").touch()

    def use(cache_home):
        return python(
            "-c", FIRST_USE, cwd=tmp_path, XDG_CACHE_HOME=str(cache_home), NUMBA_CACHE_DIR=""
        )

    homeless = use(package / "__pycache__")
    assert (homeless.stdout, homeless.stderr.count("set NUMBA_CACHE_DIR")) == ("1 0\n", 1)
    with ThreadPoolExecutor(2) as pool:  # both compile into one empty cache
        racers = list(pool.map(use, [tmp_path / "home"] * 2))
    assert [(racer.returncode, racer.stderr) for racer in racers] == [(0, "")] * 2
    assert use(tmp_path / "home").stdout == "1 1\n"


def outcome(env):
    views = env.step(np.ones((8, 2), int))[0]
    return views.tolist(), baselines.train("joint-q", "Doorway-v0").episodes["steps"].tolist()


def require_outcome(env, expected):
    assert outcome(env) == expected


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_a_child_process_goes_on_as_its_parent_would(method):
    env, twin = (hm.vector_env("Doorway-v0", 8, num_threads=2, slip=0.5) for _ in range(2))
    for each in (env, twin):
        each.reset(seed=0)
        each.step(np.ones((8, 2), int))  # the threads now exist, and a fork loses them
    context = multiprocessing.get_context(method)
    child = context.Process(target=require_outcome, args=(env, outcome(twin)), daemon=True)
    child.start()
    child.join(timeout=120)
    assert child.exitcode == 0
