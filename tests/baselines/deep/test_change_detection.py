import numpy as np
import pytest
from pettingzoo.utils import BaseParallelWrapper

import baselines
import hetero_mazes as hm
from baselines.deep.change_detection import detects_change, new_detector_state


def pool(size, first_seed=0):
    seeds = range(first_seed, first_seed + size)
    return [hm.generate("random", size=6, num_agents=2, seed=s, shared_goals=True) for s in seeds]


def flipped(views, chance, random):
    return np.abs(views - (random.random(views.shape) < chance)).astype(np.float32)


class Noisy(BaseParallelWrapper):
    """Flips 5% of every view's bits."""

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.random = np.random.default_rng(seed)
        observations, infos = super().reset(seed, options)
        return self.blurred(observations), infos

    def step(self, actions):
        observations, *rest = super().step(actions)
        return self.blurred(observations), *rest

    def blurred(self, observations):
        return {agent: flipped(view, 0.05, self.random) for agent, view in observations.items()}


def noticed_at(source, steps):
    brief = {"lstm": None, "hidden_units": 4, "rollout_steps": 6, "tests": 0}
    run = baselines.train("pmrl-plus", source, total_steps=steps, **brief)
    return [sorted(set(each) - {0}) for _, each in run.logs["changes"].filter(like="agent").items()]


def test_under_noise_a_change_is_noticed_once_and_soon_and_nothing_else_is():
    task = hm.get_task("YieldSimple-v0", change_at=2000, max_cycles=6)
    for steps in noticed_at(Noisy(hm.parallel_env(task, upsample=False)), 4000):
        assert len(steps) == 1
        assert 2000 <= steps[0] < 2500


def test_a_change_of_pool_is_noticed_once_and_so_is_the_change_back():
    changes = [(8000, pool(30, first_seed=1000)), (16_000, pool(30))]
    task = hm.get_task(pool(30), changes=changes, slip=0.3, max_cycles=6)
    for first, second in noticed_at(task, 24_000):
        assert 8000 <= first < 16_000 <= second


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize("mazes", [1, 2, 30, 3000])
def test_the_detector_stays_quiet_on_any_pool_but_notices_when_the_agent_starts_elsewhere(
    mazes, noise
):
    random, state = np.random.default_rng(0), new_detector_state(100)
    views = random.random((mazes, 100)) < 0.3

    def detects(count):
        drawn = views[random.integers(mazes, size=count)].astype(np.float32)
        return detects_change(state, flipped(drawn, noise, random))

    views[:, :2] = 1, 0
    assert not any(detects(count) for count in random.integers(40, size=500))
    views[:, :2] = 0, 1
    assert sum(detects(16) for _ in range(2)) == 1
