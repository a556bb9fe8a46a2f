import re
import runpy
import sys
from pathlib import Path

import pytest

import hetero_mazes as hm

EXAMPLES = Path(__file__).parents[1] / "examples"
LEARNERS = {"torch_learner.py": 100_000, "sb3_ppo.py": 12_000, "sb3_supersuit.py": 12_000}


@pytest.fixture
def output_of(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def step_counts(output):
    return [float(number) for number in re.findall(r"[\d.]+", output.splitlines()[-1])]


def test_random_actions_take_longer_than_the_plan(output_of):
    taken, best = step_counts(output_of("random_rollout.py"))
    assert taken > best == 6


def test_the_maze_of_ones_own_is_solved_before_and_after_its_change(output_of):
    output = output_of("own_maze.py")
    assert re.findall(r"phase (\d): completed is True", output) == ["0", "1"]
    assert hm.Task.from_toml(output.split("can open:")[1]).change_at == (5,)


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.filterwarnings("ignore:The `render_mode` attribute")
def test_a_learner_halves_the_length_of_its_episodes(name, output_of):
    before, after, best = step_counts(output_of(name, "--total-steps", LEARNERS[name]))
    assert best <= after < before / 2


def test_every_other_example_has_an_environment_of_its_own_and_ray_no_network():
    jobs = runpy.run_path(str(EXAMPLES / "run_isolated.py"))["JOBS"]
    isolated = {Path(job.command[0]).name for job in jobs.values()}
    others = {path.name for path in EXAMPLES.glob("*.py")} - isolated - set(LEARNERS)
    assert others == {"random_rollout.py", "own_maze.py", "run_isolated.py"}
    assert jobs["rllib"].launcher[:2] == ("unshare", "-rn")


def test_the_oldest_job_pins_the_floors_that_tianshou_and_agilerl_need():
    pins = runpy.run_path(str(EXAMPLES / "run_isolated.py"))["JOBS"]["oldest"].install
    assert {"pandas==2.2.2", "pettingzoo==1.26"} < set(pins)
