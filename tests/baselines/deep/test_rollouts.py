import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from pettingzoo.utils import BaseParallelWrapper

import baselines
import hetero_mazes as hm
from baselines.deep.a3c import A3c
from baselines.deep.pmrl import PmrlPlus
from baselines.deep.rollouts import Collector
from baselines.deep.roster import Roster
from baselines.episode_statistics import EpisodeStatistics
from baselines.seeds import ENV_STREAM, derived_seed
from tests.stage import wrapped

ROOM = hm.get_task(hm.Maze.from_text("A.*\nB.*"), max_cycles=9, coarsen=(1, 2), upsample=False)


def collecting(task, config, **keywords):
    env = hm.parallel_env(task)
    policy = config.new_policy(Roster.of(env), seed=0)
    return env, policy, Collector(env, policy, config.num_envs, 20, seed=0, **keywords)


@pytest.mark.parametrize("lstm", [None, "hidden", "policy", "value"])
def test_the_policy_that_acts_is_the_one_that_is_trained(lstm):
    config = PmrlPlus(lstm=lstm, hidden_units=8, num_envs=4, learning_rate=0.05)
    env, policy, collector = collecting(ROOM, config, keeps_values=True, keeps_final_views=True)
    trainer = config.new_trainer(env, policy, seed=0)
    for first_step in (0, 80, 160):
        rollout, _ = collector.collect(first_step, 20)
        assert rollout.starts[1:].any()
        for agent in range(2):
            logits, values = (x.detach().numpy() for x in trainer.outputs(agent, rollout))
            acted_on = rollout.logits[:, :, agent].transpose(2, 0, 1)
            np.testing.assert_allclose(logits[:, :-1], acted_on, atol=1e-5)
            np.testing.assert_allclose(values, rollout.values[..., agent], atol=1e-5)
        trainer.learn(rollout)


def test_the_policy_that_is_evaluated_is_the_one_that_acted_across_rollouts_and_episodes():
    env, policy, collector = collecting(ROOM, A3c(lstm="hidden", hidden_units=8, num_envs=1))
    starts = 0
    for first_step in (0, 20):
        rollout, _ = collector.collect(first_step, 20)
        for t in range(20):
            if rollout.starts[t, 0]:
                observations, starts = env.reset()[0], starts + 1
                policy.reset(env, None)
            np.testing.assert_allclose(policy.logits(observations), rollout.logits[t, 0], atol=1e-5)
            observations, *_ = env.step(dict(zip(env.agents, rollout.actions[t, 0], strict=True)))
    assert starts > 3


def test_episodes_are_those_that_the_same_actions_give_on_the_vector_env():
    task = ROOM.replace(slip=0.2, collision_reward=-0.5)
    *_, collector = collecting(task, A3c(num_envs=5))
    env, statistics = hm.vector_env(task, 5), EpisodeStatistics(task, 5, 2)
    env.reset(seed=derived_seed(0, ENV_STREAM))
    for first_step in (0, 100):
        rollout, episodes = collector.collect(first_step, 20)
        ends = []
        for t, actions in enumerate(rollout.actions):
            _, rewards, terminated, truncated, info = env.step(actions)
            ends.append(statistics.add(first_step + 5 * t, rewards, terminated | truncated, info))
        assert episodes["collisions"].any()
        for name, column in episodes.items():
            assert np.array_equal(column, np.concatenate([end[name] for end in ends])), name


@pytest.mark.parametrize(("reward_on", "waiting_counts"), [("arrival", False), ("team", True)])
def test_a_return_goes_on_after_arrival_only_if_pay_can_come_later(reward_on, waiting_counts):
    *_, collector = collecting(ROOM.replace(reward_on=reward_on, max_cycles=50), A3c())
    rollout, _ = collector.collect(0, 20)
    waiting = ~rollout.active
    assert waiting.any()
    assert (rollout.counted[waiting] == waiting_counts).all()
    assert not rollout.continues[rollout.starts[1:]].any()
    assert np.array_equal(
        rollout.continues[:-1], rollout.counted[1:] & ~rollout.starts[1:-1, :, None]
    )


@pytest.mark.parametrize(("algorithm", "finish"), [("pmrl-plus", "together"), ("pmrl-om", "each")])
def test_a_wrapped_env_gives_the_same_run_even_if_agents_leave_early(algorithm, finish):
    task = ROOM.replace(slip=0.1, changes=[(200, hm.Maze.from_text("*.A\n*.B"))], finish=finish)
    bare, plain = (
        baselines.train(algorithm, env, total_steps=600, num_envs=4, hidden_units=8)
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
