import numpy as np
import pytest
from gymnasium.spaces import Discrete, MultiDiscrete
from pettingzoo import ParallelEnv

import baselines
import hetero_mazes as hm


class Unruly(ParallelEnv):
    """Its agents come and go as in `casts`, and see `seen`, whatever its space says."""

    possible_agents = ("a", "b")

    def __init__(self, seen=(0, 0), casts=("ab",), sizes=(4, 4)):
        self.seen, self.casts, self.sizes = seen, casts, sizes

    def observation_space(self, agent):
        return MultiDiscrete(self.sizes)

    def action_space(self, agent):
        return Discrete(3)

    def reset(self, seed=None, options=None):
        self.agents, *self.to_come = map(list, [*self.casts, ""])
        return dict.fromkeys(self.agents, self.seen), {}

    def step(self, actions):
        self.agents, *self.to_come = self.to_come
        left = {agent: agent not in self.agents for agent in [*actions, *self.agents]}
        return dict.fromkeys(left, self.seen), dict.fromkeys(left, 1), left, left, {}


@pytest.mark.parametrize("seen", [(-(2**63), 2**63 - 1), (-1, 99), (1.0, 2.0)])
def test_any_whole_numbers_are_a_state_and_agents_may_come_and_go(seen):
    run = baselines.train("joint-q", Unruly(seen, casts=("a", "ab", "b", "ab")), episodes=3)
    assert run.policy_arrays["q/keys"][:, 1:].tolist() == [[list(seen)]] * 2


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (Unruly(seen=[1]), r"a observed \[1\], but its space holds whole numbers, 2 at a time"),
        (Unruly(seen=[1, 2, 3]), "2 at a time"),
        (Unruly(seen=[0.5, 0]), "whole numbers"),
        (Unruly(seen=[np.nan, 0]), "whole numbers"),
        (Unruly(seen=[], sizes=[]), "own state first"),
        (Unruly(casts=["az"]), "no place in possible_agents for its agent 'z'"),
        (Unruly(casts=["a", "az"]), "no place in possible_agents for its agent 'z'"),
    ],
)
def test_an_env_that_breaks_its_word_is_named(env, message):
    with pytest.raises(ValueError, match=message):
        baselines.train("joint-q", env, episodes=1)


def test_a_policy_used_directly_refuses_what_does_not_fit():
    task = hm.get_task("Doorway-v0", observation="positions")
    policy = baselines.train("joint-q", task, episodes=1).policy
    with pytest.raises(ValueError, match="episodes must be at least 1"):
        policy.play(task, 0, seed=0, greedy=True)
    with pytest.raises(ValueError, match="does not fit this task"):
        policy.play(task.replace(can_stop=not task.can_stop), 1, seed=0, greedy=True)
    with pytest.raises(ValueError, match="does not fit this env"):
        policy.reset(hm.parallel_env("Doorway-v0"), seed=0)
