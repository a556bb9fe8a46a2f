"""Run as a script, this prints what the tests compare with the compiled code's results."""

import hashlib
import json

import numba
import numpy as np
import pytest

import baselines
import hetero_mazes as hm
from hetero_mazes.generators.kinds import KINDS
from tests.stage import FORMS, ROOT
from tests.test_compiling import python

TABULAR = "independent-q", "joint-q", "entropy-q", "residual-q", "pmrl-om-q"


def digest(*arrays):
    return hashlib.sha256(repr([np.asarray(each).tolist() for each in arrays]).encode()).hexdigest()


def played(task, steps=12, **keywords):
    env, rng = hm.vector_env(task, 2, slip=0.2, max_cycles=5, **keywords), np.random.default_rng(0)
    seen = [env.reset(seed=0)[0]]
    for _ in range(steps):
        *arrays, info = env.step(rng.integers(4, size=(2, env.num_agents)))
        seen += [*arrays, *info.values()]
    return digest(*seen)


def envs():
    many_goals = hm.generate("random", 24, 70, shared_goals=True)
    return [
        *(played("YieldSimple-v0", **form) for form in FORMS),
        played("Slippery-v0", collisions="priority", num_threads=2),
        played(many_goals, steps=2, view_radius=2, on_goal="vanish"),
    ]


def generators():
    mazes = [hm.generate(kind, 9, 3, seed=1) for kind in KINDS]
    return [maze.to_text() for maze in (*mazes, *map(hm.change_maze, mazes))]


def planner():
    crowded = hm.generate("rooms", 10, 6)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hetero_mazes.planning.search._FIRST_ALLOWANCE", 1)  # reach every stage
        plans = [hm.solve(crowded), hm.solve("Doorway-v0")]
    plans += [hm.solve("YieldSimple-v0", on_goal=rule) for rule in ("roam", "vanish")]
    return [
        digest(*(plan.actions for plan in plans)),
        hm.selfish_makespan("Yield-v0"),
        hm.expected_makespan(hm.Maze.from_text("AB\n**"), slip=0.1, max_cycles=8),
    ]


def tabular_learners():
    task = hm.get_task(hm.Maze.from_text("A.#b\n....\nB.#a"), max_cycles=40, step_reward=-0.01)
    runs = (baselines.train(name, task, total_steps=1000, tests=0) for name in TABULAR)
    return [digest(run.episodes[["steps", "collisions"]]) for run in runs]


PARTS = envs, generators, planner, tabular_learners


@pytest.fixture(scope="module")
def interpreted():
    result = python("-W", "error", "-m", "tests.test_no_jit", cwd=ROOT, NUMBA_DISABLE_JIT="1")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("part", PARTS)
def test_plain_python_gives_the_same_results_as_compiled_code(part, interpreted):
    assert interpreted[part.__name__] == part()


if __name__ == "__main__":
    assert numba.config.DISABLE_JIT
    print(json.dumps({part.__name__: part() for part in PARTS}))
