import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from pettingzoo.utils import BaseParallelWrapper

import baselines
import hetero_mazes as hm
from baselines.algorithm import Start
from baselines.config.seeds import ENV_STREAM, derived_seed
from baselines.deep.a3c import A3c
from baselines.deep.collector import Collector
from baselines.deep.pmrl_plus import PmrlPlus
from baselines.deep.ppo import Ippo, Mappo
from baselines.envs.episode_statistics import EpisodeStatistics
from tests.stage import wrapped

ROOM = hm.get_task(hm.Maze.from_text("A.*\nB.*"), max_cycles=9, coarsen=(1, 2), upsample=False)


SMALL = {"hidden_units": 8, "num_envs": 4, "rollout_steps": 20}


def collecting(task, config):
    """With a `collect` that also gives the scores from which the actions were drawn."""
    env = hm.parallel_env(config.adapt(task))
    trainer, _ = config.start_trainer(env, 0, Start())
    collector = Collector(config, env, trainer.policy, seed=0)

    def collect(first_step):
        scores = []
        played = collector.collect(
            first_step, 20, lambda *given: scores.append(given[0]) or trainer.explore(*given)
        )
        return *played, np.array(scores)

    return env, trainer, collect


@pytest.mark.parametrize(
    "config",
    [
        *(PmrlPlus(lstm=place, **SMALL) for place in (None, "hidden", "policy", "value")),
        Ippo(shared_weights=True, **SMALL),
        Mappo(recurrent=True, shared_weights=True, **SMALL),
    ],
)
def test_the_policy_that_acts_is_the_one_that_is_trained(config):
    _, trainer, collect = collecting(ROOM, config)
    for first_step in (0, 80, 160):
        rollout, _, scores = collect(first_step)
        assert rollout.starts[1:].any()
        for group, inputs in zip(trainer.policy.groups, rollout.inputs, strict=True):
            logits = inputs.unroll(trainer.policy.network_of(group))[0].detach()
            acted_on = scores[:, :, group.agents].reshape(20, -1, 5)
            np.testing.assert_allclose(logits[:-1], acted_on, atol=1e-5)
        trainer.learn(rollout)


@pytest.mark.parametrize("config", [A3c(lstm="value", **SMALL), Mappo(recurrent=True, **SMALL)])
def test_a_critics_state_carries_from_one_rollout_to_the_next(config):
    _, trainer, collect = collecting(ROOM, config)
    network = trainer.policy.network["agent_1"]
    last = collect(0)[0].inputs[1].unroll(network)[1][-1].detach()
    rollout = collect(80)[0]
    assert not rollout.starts[0].all()
    np.testing.assert_allclose(rollout.inputs[1].unroll(network)[1][0].detach(), last, atol=1e-6)


def test_the_policy_that_is_evaluated_is_the_one_that_acted_across_rollouts_and_episodes():
    env, trainer, collect = collecting(ROOM, A3c(lstm="hidden", hidden_units=8, num_envs=1))
    policy, starts, seen = trainer.policy, 0, []
    policy.network["agent_1"].action_head.register_forward_hook(lambda *call: seen.append(call[2]))
    for first_step in (0, 20):
        rollout, _, scores = collect(first_step)
        for t in range(20):
            if rollout.starts[t, 0]:
                observations, starts = env.reset()[0], starts + 1
                policy.reset(env, None)
            policy.act(observations, {}, greedy=True)
            np.testing.assert_allclose(seen[-1], scores[t, :, 1], atol=1e-5)
            observations, *_ = env.step(dict(zip(env.agents, rollout.actions[t, 0], strict=True)))
    assert starts > 3


def test_episodes_are_those_that_the_same_actions_give_on_the_vector_env():
    task = ROOM.replace(slip=0.2, collision_reward=-0.5)
    *_, collect = collecting(task, A3c(num_envs=5))
    env, statistics = hm.vector_env(task, 5), EpisodeStatistics(task, 5, 2)
    env.reset(seed=derived_seed(0, ENV_STREAM))
    for first_step in (0, 100):
        rollout, episodes, _ = collect(first_step)
        ends = []
        for t, actions in enumerate(rollout.actions):
            _, rewards, terminated, truncated, info = env.step(actions)
            ends.append(statistics.add(first_step + 5 * t, rewards, terminated | truncated, info))
        assert episodes["collisions"].any()
        for name, column in episodes.items():
            assert np.array_equal(column, np.concatenate([end[name] for end in ends])), name


@pytest.mark.parametrize(("reward_on", "waiting_counts"), [("arrival", False), ("team", True)])
def test_a_return_goes_on_after_arrival_only_if_pay_can_come_later(reward_on, waiting_counts):
    *_, collect = collecting(ROOM.replace(reward_on=reward_on, max_cycles=50), A3c())
    rollout, *_ = collect(0)
    waiting = ~rollout.active
    assert waiting.any()
    assert (rollout.value_mask[waiting] == waiting_counts).all()
    assert not rollout.continues[rollout.starts[1:]].any()
    assert np.array_equal(
        rollout.continues[:-1], rollout.value_mask[1:] & ~rollout.starts[1:-1, :, None]
    )


@pytest.mark.parametrize(("algorithm", "finish"), [("pmrl-plus", "together"), ("pmrl-om", "each")])
def test_a_wrapped_env_gives_the_same_run_even_if_agents_leave_early(algorithm, finish):
    task = ROOM.replace(slip=0.1, changes=[(200, hm.Maze.from_text("*.A\n*.B"))], finish=finish)
    bare, plain = (
        baselines.train(algorithm, env, total_steps=600, num_envs=4, hidden_units=8, tests=0)
        for env in (task, wrapped(task))
    )
    assert set(bare.episodes.phase) == {0, 1}
    assert_frame_equal(bare.episodes, plain.episodes)
    assert_frame_equal(bare.logs["bids"], plain.logs["bids"])


def test_an_env_that_cannot_be_copied_is_told_to_use_one_copy():
    env = BaseParallelWrapper(hm.parallel_env(ROOM))
    env.handle = (line for line in "")
    with pytest.raises(ValueError, match="num_envs=1"):
        baselines.train("a3c", env, total_steps=50)
    assert len(baselines.train("a3c", env, total_steps=50, num_envs=1).episodes) >= 5
