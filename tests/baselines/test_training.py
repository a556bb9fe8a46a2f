from dataclasses import dataclass

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import baselines
import hetero_mazes as hm
from baselines.config.catalog import algorithm_class
from tests.stage import RIGHT, wrapped

SHORT, LONG = hm.Maze.from_text("A.a.\nB.b."), hm.Maze.from_text("A..a\nB..b")
CHANGING = hm.get_task(SHORT, changes=[(600, LONG)])


@dataclass
class Marcher:
    """A user's own algorithm, with only what the protocols require."""

    rounds: int = 6

    def train(self, env, seed, recorder):
        copies = hm.vector_env(baselines.task_of(env), num_envs=2)
        copies.reset(seed=seed)
        recorder.watch(self)
        for _ in range(self.rounds):
            recorder.add_step(*copies.step(np.full((2, 2), RIGHT))[1:])
        return self

    def reset(self, env, seed):
        pass

    def act(self, observations, infos, greedy):
        assert set(infos["agent_0"]) == {"active", "arrived", "collided", "goal"}
        return dict.fromkeys(observations, RIGHT)


def test_a_users_algorithm_yields_an_ordinary_run():
    run = baselines.train(f"{__name__}:Marcher", LONG, eval_every=3)
    assert run.episodes.to_dict("list") == {
        "episode": [0, 1, 2, 3],
        "total_steps": [6, 6, 12, 12],
        "phase": [0] * 4,
        "maze": [0] * 4,
        "steps": [3] * 4,
        "success": [True] * 4,
        "collisions": [0] * 4,
        "arrival_rate": [1.0] * 4,
        "sum_of_costs": [6.0] * 4,
        "return_agent_0": [1.0] * 4,
        "return_agent_1": [1.0] * 4,
    }
    assert run.evaluations[["episode", "total_steps", "steps"]].to_numpy().tolist() == [[2, 12, 3]]
    assert run.settings == {"rounds": 6}
    assert baselines.evaluate(run, SHORT)["steps"].tolist() == [2] * 32


def briefly(name, task, **keywords):
    few_copies = {"num_envs": 2} if hasattr(algorithm_class(name), "num_envs") else {}
    task = hm.get_task(task, max_cycles=4)
    return baselines.train(name, task, total_steps=16, **few_copies, **keywords)


@pytest.mark.filterwarnings("ignore:the run ended")
@pytest.mark.parametrize("name", baselines.algorithm_names())
def test_every_algorithm_runs_on_every_task_or_says_why_not(name):
    is_tabular = name.endswith("-q")
    for task in map(hm.get_task, hm.task_names()):
        if is_tabular and task.view_radius is not None:
            with pytest.raises(ValueError, match="local views"):
                briefly(name, task)
        else:
            assert briefly(name, task).episodes["total_steps"].iloc[-1] >= 16 - 4


@pytest.mark.parametrize("name", baselines.algorithm_names())
def test_every_algorithm_plays_the_same_once_loaded(name, tmp_path):
    task = hm.get_task("YieldSimple-v0", phase=0, step_reward=-1, wall_reward=-1)
    run = briefly(name, task, out=tmp_path)
    played = (baselines.evaluate(r, task, greedy=False) for r in (run, baselines.load(tmp_path)))
    assert_frame_equal(*played)


def test_a_seed_gives_a_run_and_a_bare_env_is_left_untouched():
    env = hm.parallel_env("Doorway-v0")
    first, second, other = (baselines.train("joint-q", env, seed=s, episodes=9) for s in (0, 0, 1))
    assert first.episodes.equals(second.episodes)
    assert not first.episodes.equals(other.episodes)
    assert (env.total_steps, env.agents, first.task) == (0, [], hm.get_task("Doorway-v0"))


def test_total_steps_ends_with_the_episode_that_reaches_it():
    episodes = baselines.train("joint-q", "Doorway-v0", total_steps=3e6).episodes
    assert episodes["total_steps"].iloc[-2] < 3e6 <= episodes["total_steps"].iloc[-1]
    assert episodes["total_steps"].equals(episodes["steps"].cumsum())


@pytest.mark.parametrize("name", ["entropy-q", "random"])
def test_evaluations_alter_neither_the_training_nor_the_count(name):
    task = CHANGING.replace(slip=0.1)
    plain, watched = (baselines.train(name, task, episodes=200, eval_every=n) for n in (None, 4))
    assert_frame_equal(plain.episodes, watched.episodes)
    shared = ["episode", "total_steps", "phase"]
    assert_frame_equal(
        watched.evaluations[shared], plain.episodes[shared][3::4].reset_index(drop=True)
    )


def test_every_phase_can_be_evaluated_as_training_goes():
    run = baselines.train("planner", CHANGING, episodes=302, eval_every=151, eval_all_phases=True)
    assert run.evaluations[["phase", "steps"]].to_numpy().tolist() == [[0, 2], [1, 3]] * 2


def test_evaluation_is_in_the_last_phase_unless_one_is_pinned():
    for env in (CHANGING, wrapped(CHANGING, observation="positions")):
        run = baselines.train("independent-q", env, episodes=300)
        assert set(baselines.evaluate(run)["phase"]) == {1}
    assert set(baselines.evaluate(run, CHANGING.replace(phase=0))["phase"]) == {0}
    assert set(baselines.evaluate(run, LONG)["steps"]) == {3}
    assert baselines.evaluate(run, LONG, greedy=False, episodes=50)["steps"].max() > 3
    assert [scene.steps for scene in baselines.replay(run, LONG)] == [0, 1, 2, 3]


def test_a_run_that_ends_before_a_change_warns():
    with pytest.warns(UserWarning, match="before the change at step 600") as caught:
        baselines.train("planner", CHANGING, episodes=5)
    assert caught[0].filename == __file__


def test_init_goes_on_from_a_policy_and_leaves_it_alone():
    first = baselines.train("joint-q", LONG)
    before = first.policy.arrays()
    second = baselines.train("joint-q", hm.get_task(LONG, goal_reward=2), init=first, epsilon=0)
    assert second.episodes["steps"][0] == first.episodes["steps"].iloc[-1] < 10
    np.testing.assert_equal(first.policy.arrays(), before)
    with pytest.raises(ValueError, match="init is a run of joint-q"):
        baselines.train("entropy-q", LONG, init=first)
    with pytest.raises(ValueError, match="does not fit: its agent_0 sees 2 of 8"):
        baselines.train("joint-q", "Doorway-v0", init=first)
    with pytest.raises(ValueError, match="does not fit"):
        baselines.evaluate(first, "Doorway-v0")


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("joint_q", {}, "did you mean 'joint-q'"),
        ("no_such_package:Thing", {}, "cannot import"),
        ("a-b:c", {}, "cannot name the algorithm"),
        ("json:loads", {}, "not an algorithm"),
        ("joint-q", {"alpah": 1}, "unknown setting 'alpah'; did you mean 'alpha'"),
        ("joint-q", {"alpha": 2}, "alpha: should be less than or equal to 1"),
        ("joint-q", {"slip": 0.1}, "slip is a keyword of the task"),
        ("joint-q", {"episodes": 5, "total_steps": 5}, "not both"),
        ("joint-q", {"seed": -1}, "seed must be at least 0"),
        ("joint-q", {"eval_every": 0}, "eval_every must be at least 1"),
        ("joint-q", {"checkpoint_every": 5}, "give out="),
    ],
)
def test_a_mistake_is_named(name, keywords, message):
    with pytest.raises(ValueError, match=message):
        baselines.train(name, "Doorway-v0", **keywords)


def test_the_progress_bar_shows_the_rate_and_the_makespan(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    baselines.train("planner", hm.get_task(LONG, name="[red]"), episodes=3, progress=True)
    shown = capsys.readouterr().err
    assert all(part in shown for part in ("planner on [red]", "makespan 3.0", "steps/s"))


class Terse(Marcher):
    """Reports only what it must."""

    def train(self, env, seed, recorder):
        recorder.add({"total_steps": [3, 603], "steps": [3, 3], "success": 1, "returns": [0] * 4})
        return self


def test_a_phase_that_is_left_out_follows_the_task_but_a_maze_cannot_be_guessed():
    assert baselines.train(Terse, CHANGING).episodes["phase"].tolist() == [0, 1]
    assert baselines.train(Terse, CHANGING.replace(phase=1)).episodes["phase"].tolist() == [1, 1]
    with pytest.raises(ValueError, match="needs `maze`"):
        baselines.train(Terse, [SHORT, LONG])


def test_a_table_does_not_fit_a_map_of_another_shape():
    with pytest.raises(ValueError, match=r"on 2x4.*on 4x2"):
        baselines.evaluate(baselines.train("joint-q", LONG), hm.Maze.from_text("AB\n..\n..\nab"))


def test_a_network_does_not_fit_a_map_of_another_shape_and_as_many_cells():
    run, turned = briefly("ippo", LONG), hm.Maze.from_text("AB\n..\n..\nab")
    with pytest.raises(ValueError, match="sees a map of 2x4; here it sees a map of 4x2"):
        baselines.evaluate(run, turned)
    with pytest.raises(ValueError, match="sees a map of 2x4"):
        briefly("ippo", turned, init=run)


def test_each_phase_is_evaluated_on_a_task_of_its_own_mazes_alone(monkeypatch):
    """Setting up all phases for each would take time in proportion to their square."""
    build, sizes = hm.engine.build_single_world, []
    monkeypatch.setattr(
        hm.engine, "build_single_world", lambda t, n: sizes.append(len(t.pools)) or build(t, n)
    )
    task = hm.get_task(SHORT, changes=[(phase, LONG) for phase in range(1, 30)])
    baselines.train("joint-q", task, episodes=30, eval_every=10, eval_all_phases=True, tests=0)
    assert sizes == [30] + [1] * 30
