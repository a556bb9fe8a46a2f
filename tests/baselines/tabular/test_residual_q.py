import numpy as np
import pytest
from gymnasium.spaces import Discrete, MultiDiscrete
from pandas.testing import assert_frame_equal
from pettingzoo import ParallelEnv

import baselines
import hetero_mazes as hm
from baselines.training.recorder import RunRecorder
from studies import residual_q as study
from tests.stage import RIGHT, STOP, wrapped

REWARDS = {"goal_reward": 500, "collision_reward": -50, "wall_reward": -20}
CROSSING = [hm.Maze.from_text(t) for t in ("A.b\n.C.\nB.a\n..c", "B.*\n.#*\nAC.\n*..")]
LEARNERS = [("residual-q", {}), ("joint-q", {"optimistic": True, "replays": 3})]


def task_on(maze, **keywords):
    maze = hm.Maze.from_text(maze) if isinstance(maze, str) else maze
    return hm.get_task(maze, **{"reward_on": "team", "max_cycles": 200} | REWARDS | keywords)


def runs_on(task, seeds=10, name="residual-q", **settings):
    return [baselines.train(name, task, seed=seed, **settings) for seed in range(seeds)]


def final_steps(runs):
    return np.array([baselines.evaluate(run, episodes=1)["steps"][0] for run in runs])


def values(run, table, key):
    arrays = run.policy_arrays
    return arrays[f"{table}/values"][0, 1 + arrays[f"{table}/keys"][0, 1:].tolist().index(key)]


@pytest.mark.parametrize(("name", "settings"), LEARNERS)
@pytest.mark.parametrize(
    "keywords",
    [
        {"slip": 0.2, "changes": [(200, CROSSING[::-1])], "reward_on": "team"},
        {"finish": "each", "on_goal": "vanish", "coarsen": (1, 2, 1), "step_reward": -0.1},
        {"on_goal": "roam", "can_stop": False, "collisions": "priority"},
    ],
)
def test_the_compiled_and_the_plain_loop_agree_exactly(name, settings, keywords):
    task = hm.get_task(CROSSING, max_cycles=30, collision_reward=-0.3, **keywords)
    fused, plain = (
        baselines.train(name, env, seed=3, episodes=25, eval_every=9, **settings)
        for env in (task, wrapped(task, observation="positions"))
    )
    assert fused.episodes["collisions"].any()
    assert_frame_equal(fused.episodes, plain.episodes)
    assert_frame_equal(fused.evaluations, plain.evaluations)
    np.testing.assert_equal(fused.policy_arrays, plain.policy_arrays)


@pytest.mark.parametrize(("name", "settings"), LEARNERS)
def test_a_stopped_run_resumes_exactly_and_loads(name, settings, tmp_path, monkeypatch):
    task, settings = hm.get_task("Doorway-v0", slip=0.1), settings | {"total_steps": 5000}
    whole, checkpoint = baselines.train(name, task, **settings), RunRecorder.checkpoint

    def checkpoint_and_stop(recorder, total_steps, state):
        checkpoint(recorder, total_steps, state)
        if total_steps >= 2000:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(RunRecorder, "checkpoint", checkpoint_and_stop)
        with pytest.raises(KeyboardInterrupt):
            baselines.train(name, task, out=tmp_path, checkpoint_every=2000, **settings)
    assert list(tmp_path.rglob("state.safetensors"))
    baselines.resume(tmp_path)
    loaded = baselines.load(tmp_path)
    assert_frame_equal(loaded.episodes, whole.episodes)
    np.testing.assert_equal(loaded.policy.arrays(), whole.policy_arrays)
    assert_frame_equal(baselines.evaluate(loaded), baselines.evaluate(whole))


@pytest.mark.parametrize(("name", "settings"), LEARNERS)
@pytest.mark.parametrize(
    ("array", "place", "value"),
    [
        ("model/keys", (1, 1, 0), 10**9),  # a row
        ("model/keys", (1, 1, 0), 0),
        ("model/keys", (0, 1, 1), 5),  # an action
        ("model/keys", (0, 1, 1), -1),
        ("model/values", (0, 1, 0), 1e9),  # a next row
        ("model/values", (0, 1, 0), -2),
        ("model/values", (0, 1, slice(5, 10)), 0),  # the weights
        ("model/values", (0, 0, 5), 1),
    ],
)
def test_remembered_steps_that_point_nowhere_are_refused(name, settings, array, place, value):
    run = baselines.train(name, "Doorway-v0", episodes=1, **settings)
    arrays = run.policy.arrays()
    arrays[array][place] = value
    with pytest.raises(ValueError, match="damaged: its remembered steps"):
        run.learner.load_policy(arrays)


def test_alone_it_learns_exact_values_and_makes_no_rows():
    (run,) = runs_on(task_on("A..a\n####\nB..b"), seeds=1, episodes=60)
    assert values(run, "alone", [0])[[RIGHT, STOP]] == pytest.approx([500 * 0.9**2, 500 * 0.9**3])
    assert run.table_rows == 12


def test_slip_is_averaged_into_the_values():
    (run,) = runs_on(hm.get_task(hm.Maze.from_text("Aa"), slip=0.5), seeds=1)
    arrives = 0.5 + 0.5 / 5
    expected = arrives / (1 - 0.9 * (1 - arrives))
    assert values(run, "alone", [0])[RIGHT] == pytest.approx(expected, abs=0.03)


def test_rows_are_made_for_the_agent_that_it_meets():
    maze = "A...b\n.....\nB...a\n#####\nC...c"
    (run,) = runs_on(task_on(maze), seeds=1, expand="collided")
    pairs = [run.policy.expanded_pairs(agent) for agent in range(3)]
    apart = [
        np.abs(np.subtract(divmod(own, 5), divmod(theirs, 5))).sum()
        for own, other, theirs in pairs[0]
        if other == 1
    ]
    assert set(apart) == {1, 2}
    assert len(apart) > 0.8 * len(pairs[0])  # until it knows the floor, it may blame either
    assert not pairs[2]
    assert run.table_rows == pytest.approx(25 + sum(map(len, pairs)) / 3)


def test_it_passes_the_doorway_optimally_which_it_cannot_without_residuals():
    runs = runs_on("Doorway-v0", tests=400)
    measures = baselines.summarize(runs, per_run=True, streak=10)
    assert measures["ends_optimal"].sum() >= 9
    assert measures["episodes_to_steady"].mean() < 65
    assert measures["table_rows"].max() < 90
    assert np.median(final_steps(runs_on("Doorway-v0", expand="never"))) > 15


def test_the_agent_with_time_to_spare_gives_way():
    task = task_on("...#.......\nA..........\n.b.#.B....a")
    best = hm.solve(task).makespan
    yielding, equal = (
        (final_steps(runs_on(task, 30, **settings)) == best).sum()
        for settings in ({}, {"yielding": 0, "alpha_down": 0.09})
    )
    assert yielding >= 24 > 16 >= equal


def test_it_finds_the_way_round_an_agent_that_has_stopped_for_good():
    blocked = hm.Maze.from_text("A....bB.a\n.#######.\n.........\n#########\n.........")
    free = "A.......a\n.#######.\n.........\n#########\nB.......b"
    task = task_on(free, changes=[(1000, blocked)], max_cycles=100)
    spreading, local = (
        np.median(final_steps(runs_on(task, total_steps=30_000, expand=expand)))
        for expand in ("blocked", "collided")
    )
    assert 12 <= spreading <= 14
    assert local == 100


def test_four_agents_get_through_one_door():
    tasks = [task_on(hm.generate("doorway", size=7, num_agents=4, seed=seed)) for seed in range(7)]
    steps = final_steps([baselines.train("residual-q", task) for task in tasks])
    assert np.median(steps - [hm.solve(task).makespan for task in tasks]) <= 3


def test_with_slip_it_still_gets_through():
    runs = runs_on(hm.get_task("Doorway-v0", slip=0.1), seeds=5)
    assert np.mean([baselines.evaluate(run, episodes=50)["steps"] for run in runs]) < 18


@pytest.mark.parametrize(
    "later",
    [
        "a.....B\n.......\n###.###\n.......\nb....A.",
        "A.....b\n.......\n######.\n.......\nB....a.",
    ],
)
def test_it_recovers_from_a_change_unprompted(later):
    task = hm.get_task("Doorway-v0", changes=[(5000, hm.Maze.from_text(later))])
    steps = final_steps(runs_on(task, total_steps=20_000))
    assert np.median(steps) <= hm.solve(task, phase=1).makespan + 1


@pytest.mark.parametrize(("name", "settings"), LEARNERS)
@pytest.mark.parametrize("scale", [2**-20, 2**20])  # powers of two round alike
def test_the_scale_of_rewards_changes_nothing(name, settings, scale):
    task = hm.get_task("Doorway-v0", **{kind: scale * pay for kind, pay in REWARDS.items()})
    scaled, usual = (
        baselines.train(name, t, episodes=80, **settings) for t in (task, "Doorway-v0")
    )
    assert scaled.episodes["steps"].equals(usual.episodes["steps"])


@pytest.mark.parametrize(
    "rewards", [{}, {"goal_reward": 0, "step_reward": -1}, {"step_reward": -0.2}]
)
def test_it_needs_no_penalty_for_collisions_nor_a_prize(rewards):
    task = hm.get_task(hm.get_task("Doorway-v0").mazes[0], **rewards)
    assert np.median(final_steps(runs_on(task))) == 13


class Junction(ParallelEnv):
    """Not one of ours. Going on pays 2 and waiting 1, but if both go on they crash."""

    possible_agents = ("north", "west")

    def observation_space(self, agent):
        return MultiDiscrete([1, 1])

    def action_space(self, agent):
        return Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return dict.fromkeys(self.agents, (0, 0)), {}

    def step(self, actions):
        crash, self.agents = set(actions.values()) == {0}, []
        rewards = {agent: -5 if crash else 1 + (action == 0) for agent, action in actions.items()}
        rest = ((0, 0), True, False, {"collided": crash})
        seen, ended, cut, infos = (dict.fromkeys(actions, part) for part in rest)
        return seen, rewards, ended, cut, infos


def test_another_env_must_say_what_its_goal_is_worth():
    with pytest.raises(ValueError, match="needs goal_value"):
        baselines.train("residual-q", Junction())
    with pytest.raises(ValueError, match="optimistic needs initial_q"):
        baselines.train("joint-q", Junction(), optimistic=True)
    result = baselines.evaluate(baselines.train("residual-q", Junction(), goal_value=2))
    assert set(result["return_north"] + result["return_west"]) == {3}


def test_joint_q_keeps_no_model_unless_it_replays_and_learns_sooner_if_it_does():
    plain, replaying = (runs_on("Doorway-v0", 5, "joint-q", replays=n) for n in (0, 5))
    assert "model/keys" not in plain[0].policy_arrays
    assert final_steps(replaying).mean() < final_steps(plain).mean()
    later = baselines.train("joint-q", "Doorway-v0", init=plain[0], replays=5, episodes=1)
    assert later.policy_arrays["model/counts"].min() > 1


def test_the_study_measures_only_the_episodes_after_a_change():
    (trial,) = study.two_rooms(1, size=6, change=study.with_door_moved)
    assert (trial.later.walls != trial.task.mazes[0].walls).sum() == 2
    measures = study.measure(study.RIVALS["residual-q"], trial)
    assert (measures["phase"], measures["episodes"]) == (1, 400)
    assert measures["optimum"] == hm.solve(trial.later).makespan
