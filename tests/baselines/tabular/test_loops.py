import numpy as np
import pytest
from gymnasium.spaces import Discrete
from pandas.testing import assert_frame_equal
from pettingzoo import ParallelEnv

import baselines
import hetero_mazes as hm
from tests.stage import RIGHT, wrapped

CROSSING = [hm.Maze.from_text(t) for t in ("A.b\n.C.\nB.a\n..c", "B.*\n.#*\nAC.\n*..")]
TASKS = [
    hm.get_task(CROSSING, slip=0.2, changes=[(500, CROSSING[::-1])], reward_on="team"),
    hm.get_task(CROSSING, finish="each", on_goal="vanish", coarsen=(1, 2, 1), step_reward=-0.1),
    hm.get_task(CROSSING, on_goal="roam", can_stop=False, collisions="priority"),
]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("independent-q", {"total_steps": 900}),
        ("joint-q", {"episodes": 30}),
        ("entropy-q", {"episodes": 40, "detection_episodes": 20, "bootstrap": "expanded"}),
    ],
)
def test_the_compiled_and_the_plain_loop_agree_exactly(task, name, settings):
    task = task.replace(max_cycles=40, collision_reward=-0.3, observation="positions")
    fused, plain = (
        baselines.train(name, env, seed=3, eval_every=9, **settings)
        for env in (task, wrapped(task))
    )
    assert_frame_equal(fused.episodes, plain.episodes)
    assert_frame_equal(fused.evaluations, plain.evaluations)
    np.testing.assert_equal(fused.policy_arrays, plain.policy_arrays)
    assert_frame_equal(*(baselines.evaluate(run, greedy=False) for run in (fused, plain)))


def values(run, agent, state):
    arrays = run.policy_arrays
    row = 1 + arrays["q/keys"][agent, 1:, 0].tolist().index(state)
    return arrays["q/values"][agent, row]


def test_the_first_to_arrive_learns_the_team_reward_undiscounted():
    task = hm.get_task(hm.Maze.from_text("Aa##\n####\nB..b"), reward_on="team", goal_reward=500)
    run = baselines.train("independent-q", task, episodes=60, alpha=1)
    assert values(run, 0, 0)[RIGHT] == 500
    assert values(run, 1, 8)[RIGHT] == pytest.approx(500 * 0.9**2)


def test_a_time_out_bootstraps_for_the_active_and_pays_the_arrived_nothing():
    task = hm.get_task(hm.Maze.from_text("Aa##\n####\nB..b"), reward_on="team", max_cycles=1)
    run = baselines.train("independent-q", task, episodes=60, alpha=1, epsilon=1, initial_q=10)
    assert values(run, 0, 0)[RIGHT] == 0
    assert values(run, 1, 8)[RIGHT] == 9


class Lever(ParallelEnv):
    """Not one of ours: Discrete states, unequal actions, no infos. The last action pays."""

    possible_agents = (7, "other")

    def observation_space(self, agent):
        return Discrete(3, start=-1)

    def action_space(self, agent):
        return Discrete(2 if agent == 7 else 6)

    def reset(self, seed=None, options=None):
        self.agents, self.time = list(self.possible_agents), -1
        return dict.fromkeys(self.agents, -1), {}

    def step(self, actions):
        assert all(self.action_space(agent).contains(a) for agent, a in actions.items())
        self.time += 1
        rewards = {agent: a == self.action_space(agent).n - 1 for agent, a in actions.items()}
        ended = {agent: agent == 7 or self.time == 1 for agent in actions}
        self.agents = [agent for agent in actions if not ended[agent]]
        return dict.fromkeys(actions, self.time), rewards, ended, dict.fromkeys(actions, False), {}


@pytest.mark.parametrize("name", ["independent-q", "joint-q", "entropy-q"])
def test_they_learn_on_someone_elses_env(name):
    result = baselines.evaluate(baselines.train(name, Lever(), episodes=200))
    assert (result["return_7"].mean(), result["return_other"].mean()) == (1, 2)


def test_observations_that_are_not_positions_are_refused_with_the_reason():
    with pytest.raises(ValueError, match=r"needs Discrete observations.*observation='positions'"):
        baselines.train("joint-q", wrapped("Doorway-v0"))
    with pytest.raises(ValueError, match="local views"):
        baselines.train("joint-q", hm.get_task("Doorway-v0", view_radius=1))


def test_memory_follows_the_states_visited():
    cells = [(row, col) for row in range(5) for col in range(6)]
    maze = hm.Maze(np.zeros((40, 40), bool), cells, [(39 - r, c) for r, c in cells])
    run = baselines.train("joint-q", hm.get_task(maze, max_cycles=50), episodes=4)
    assert run.table_rows == pytest.approx(1600.0**30)
    assert run.policy_arrays["q/counts"].max() <= 201


def test_tables_refuse_to_outgrow_their_limit(monkeypatch):
    monkeypatch.setattr("baselines.tabular.table._MOST_BYTES", 20_000)
    with pytest.raises(ValueError, match="tables would pass"):
        baselines.train("joint-q", "Doorway-v0")
