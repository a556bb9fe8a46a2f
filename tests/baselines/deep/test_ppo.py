import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from mpe2 import simple_speaker_listener_v4, simple_spread_v4
from pandas.testing import assert_frame_equal
from pettingzoo.utils import BaseParallelWrapper

import baselines
import hetero_mazes as hm
from baselines.algorithm import Start
from baselines.deep.collector import Collector
from baselines.deep.env_spec import EnvSpec, state_range
from baselines.deep.ppo import Ippo, Mappo, Samples, gae, ppo_loss
from baselines.runs.arrays import group, read_arrays, write_arrays
from baselines.runs.checkpoints import Checkpoints
from tests.stage import wrapped

ROOM = hm.get_task(hm.Maze.from_text("A..b\nB..a"), coarsen=(1, 2), max_cycles=7, slip=0.1)
SMALL = {"num_envs": 8, "rollout_steps": 10, "hidden_units": 16}
BRIEF = {"total_steps": 400, "tests": 0, **SMALL}

either_critic = pytest.mark.parametrize("algorithm", [Ippo, Mappo])
either_memory = pytest.mark.parametrize("recurrent", [False, True])
either_sharing = pytest.mark.parametrize("shared_weights", [False, True])


def playing(config, task):
    env = hm.parallel_env(config.adapt(task))
    trainer, _ = config.start_trainer(env, 0, Start())
    collector = Collector(config, env, trainer.policy, 0)
    return trainer, lambda first, steps: collector.collect(first, steps, trainer.explore)[0]


def advantages(rewards, values, continues, timed_out=(0, 0, 0)):
    """One agent's, with γ = λ = 0.5, where any last view is worth 100."""
    arrays = map(np.array, (rewards, values, 100 * np.array(timed_out), continues))
    return gae(*arrays, Ippo(gamma=0.5, gae_lambda=0.5)).tolist()


def test_advantages_add_up_discounted_errors_and_bootstrap_from_the_next_rollout():
    errors = [1 + 2 - 2, 0 + 3 - 4, 8 + 5 - 6]
    assert advantages([1, 0, 8], [2, 4, 6, 10], continues=[1, 1, 1]) == [
        errors[0] + errors[1] / 4 + errors[2] / 16,
        errors[1] + errors[2] / 4,
        errors[2],
    ]


@pytest.mark.parametrize(("timed_out", "error"), [(False, 0 - 4), (True, 0 + 50 - 4)])
def test_only_a_time_out_is_bootstrapped_and_no_episode_reaches_into_the_next(timed_out, error):
    found = advantages([1, 0, 8], [2, 4, 6, 10], [1, 0, 1], [0, timed_out, 0])
    assert found == [1 + error / 4, error, 7]


@either_critic
@either_memory
@either_sharing
def test_a_time_out_is_worth_its_last_view_and_not_the_next_start(
    algorithm, recurrent, shared_weights
):
    task = hm.get_task(hm.Maze.from_text("A......a\nB......b"))
    config = algorithm(
        gamma=0.9, gae_lambda=1, recurrent=recurrent, shared_weights=shared_weights, **SMALL
    )
    trainer, collect = playing(config, task)
    network = trainer.policy.network_of(trainer.policy.groups[-1])
    values = collect(0, 3).inputs[-1].unroll(network)[1].detach()
    assert (values[3] != values[0]).any()
    rollout = playing(config, task.replace(max_cycles=3))[1](0, 3)
    returns = trainer.samples(rollout, rollout.rewards, -1).returns.reshape(3, -1)
    torch.testing.assert_close(returns[0], 0.9**3 * values[3])


def test_the_loss_clips_only_what_would_gain_and_skips_the_actions_of_a_waiting_agent():
    ratios = torch.tensor([[1.5, 1.5, 0.5, 0.5, 1.1, 9.0, 9.0]])
    samples = Samples(
        actions=torch.zeros(1, 7, dtype=torch.int64),
        log_probs=(0.25 / ratios).log(),
        advantages=torch.tensor([[1.0, -1, 2, -2, 3, 50, 50]]),
        returns=torch.tensor([[1.0, 1, 1, 1, 1, 5, 50]]),
        active=torch.tensor([[True] * 5 + [False] * 2]),
        value_mask=torch.tensor([[True] * 6 + [False]]),
    )
    logits = torch.tensor([0.25, 0.75]).log().expand(1, 7, 2)
    loss, _ = ppo_loss(samples, logits, torch.zeros(1, 7), Ippo(value_weight=0.3, beta=0.7))
    gain = (1.2 * 1 + 1.5 * -1 + 0.5 * 2 + 0.8 * -2 + 1.1 * 3) / 5
    entropy = -(0.25 * math.log(0.25) + 0.75 * math.log(0.75))
    assert loss.item() == pytest.approx(-gain + 0.3 * (5 + 25) / 6 - 0.7 * entropy, abs=1e-6)


@either_critic
@either_memory
@either_sharing
def test_minibatches_meet_the_probabilities_with_which_the_steps_were_played(
    algorithm, recurrent, shared_weights, monkeypatch
):
    kinds = {"recurrent": recurrent, "shared_weights": shared_weights}
    trainer, collect = playing(algorithm(learning_rate=1e-12, epochs=1, **kinds, **SMALL), ROOM)
    collect(0, 10)
    rollout, seen = collect(80, 10), []
    assert rollout.starts[1:-1].any()
    assert not rollout.starts[0].all()

    def checked_loss(batch, logits, values, config):
        log_probs = logits.log_softmax(2).gather(2, batch.actions[..., None])[..., 0]
        torch.testing.assert_close(log_probs, batch.log_probs)
        seen.append(batch.value_mask.sum())
        return ppo_loss(batch, logits, values, config)

    monkeypatch.setattr("baselines.deep.ppo.ppo_loss", checked_loss)
    trainer.learn(rollout)
    assert sum(seen) == rollout.value_mask.sum()


def test_a_team_reward_reaches_the_last_action_of_the_agent_that_arrived_first():
    task = hm.get_task(hm.Maze.from_text("Aa#B..b"), reward_on="team")
    trainer, collect = playing(Ippo(num_envs=8, rollout_steps=60, gamma=0.9, gae_lambda=1), task)
    rollout = collect(0, 60)
    paid, unpaid = (trainer.samples(rollout, x * rollout.rewards, 0).returns for x in (1, 0))
    credit = (paid - unpaid).reshape(60, 8, 1)
    step, copy = np.argwhere((rollout.rewards[..., 0] > 0) & ~rollout.active[..., 0])[0]
    arrival = rollout.active[:step, copy, 0].nonzero()[0][-1]
    assert credit[arrival, copy, 0] == pytest.approx(0.9 ** (step - arrival), abs=1e-5)


@either_critic
def test_agents_have_a_network_each_unless_they_share_one_that_knows_who_is_who(algorithm):
    separate = baselines.train(algorithm, ROOM, **BRIEF)
    assert [net.config.inputs for net in separate.policy.network.values()] == [5 * 8, 5 * 2]
    assert {"agent_0/kl", "agent_1/kl"} < set(separate.logs["losses"])

    shared = baselines.train(algorithm, ROOM, shared_weights=True, **BRIEF)
    assert [net.config.inputs for net in shared.policy.network.values()] == [5 * 8 + 2]
    inputs = shared.policy.groups[0].inputs(np.ones((1, 2, 5 * 8), np.float32))
    with torch.no_grad():
        first, second = shared.policy.step([inputs], [{}])[0]
    assert (first != second).all()


def test_only_mappos_critic_reads_the_state_and_it_is_scaled_by_its_space():
    assert playing(Ippo(**SMALL), ROOM)[1](0, 1).inputs[0].states is None
    states = playing(Mappo(**SMALL), ROOM)[1](0, 10).inputs[0].states
    env = hm.parallel_env(ROOM)
    env.reset(seed=0)
    low, high = env.state_space.low, env.state_space.high
    np.testing.assert_allclose(states[0, 0], (env.state() - low) / (high - low))


def test_a_part_of_the_state_without_real_bounds_is_left_as_it_is():
    most = np.finfo(np.float32).max
    space = Box(np.float32([-2, -np.inf, 0, -most, 3]), np.float32([6, np.inf, np.inf, most, 3]))
    low, span = state_range(SimpleNamespace(state_space=space))
    assert (low.tolist(), span.tolist()) == ([-2, 0, 0, 0, 0], [8, 1, 1, 1, 1])


@pytest.mark.parametrize("scale", [2**-20, 2**20])
def test_the_scale_of_the_rewards_changes_nothing(scale):
    plain, scaled = (
        baselines.train("ippo", ROOM.replace(goal_reward=x, wall_reward=-x / 8), **BRIEF)
        for x in (1, scale)
    )
    np.testing.assert_equal(*(group("network", r.policy_arrays) for r in (scaled, plain)))


@either_critic
def test_a_team_learns_to_take_turns_at_a_door(algorithm):
    maze = hm.Maze.from_text("A.b\n#.#\nB.a")
    task = hm.get_task(
        maze, reward_on="team", goal_reward=500, collision_reward=-50, wall_reward=-20
    )
    run = baselines.train(algorithm, task, total_steps=40_000, num_envs=32, tests=0)
    game = baselines.evaluate(run, episodes=1).iloc[0]
    assert (game["steps"], game["collisions"]) == (hm.solve(task).makespan, 0)


@either_critic
@pytest.mark.parametrize("variant", [{}, {"recurrent": True, "shared_weights": True}])
def test_a_stopped_run_resumes_exactly(algorithm, variant, tmp_path, monkeypatch):
    task, settings = ROOM.replace(reward_on="team"), {"eval_every": 20, **BRIEF, **variant}
    whole = baselines.train(algorithm, task, **settings)
    write = Checkpoints.write

    def write_and_stop(*arguments):
        write(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoints, "write", write_and_stop)
        with pytest.raises(KeyboardInterrupt):
            baselines.train(algorithm, task, out=tmp_path, checkpoint_every=200, **settings)
    path = tmp_path / "checkpoint" / "state.safetensors"
    owner = "shared" if variant else "agent_0"
    state, means = read_arrays(path), f"learner/trainer/optimizers/{owner}/action_head.bias/exp_avg"
    write_arrays(path, state | {means: state[means][:0]})
    with pytest.raises(ValueError, match="exp_avg has shape"):  # torch would write past its end
        baselines.resume(tmp_path)
    write_arrays(path, state)
    baselines.resume(tmp_path)
    resumed = baselines.load(tmp_path)
    assert len(whole.evaluations)
    assert_frame_equal(resumed.episodes, whole.episodes)
    assert_frame_equal(resumed.evaluations, whole.evaluations)
    np.testing.assert_equal(resumed.policy_arrays, whole.policy_arrays)
    assert_frame_equal(*(baselines.evaluate(run, greedy=False) for run in (resumed, whole)))


def test_training_goes_on_from_the_weights_of_an_earlier_run():
    first = baselines.train("mappo", ROOM, seed=1, **BRIEF)
    second = baselines.train("mappo", ROOM, init=first, learning_rate=1e-9, **BRIEF)
    for name, weights in first.policy_arrays.items():
        if name.startswith("network/"):
            np.testing.assert_allclose(second.policy_arrays[name], weights, atol=1e-6)
    with pytest.raises(ValueError, match="other layers or sizes"):
        baselines.train("mappo", ROOM, init=first, recurrent=True, **BRIEF)


@either_critic
@either_memory
def test_a_wrapped_env_teaches_what_the_bare_one_does(algorithm, recurrent):
    task = ROOM.replace(upsample=False, reward_on="team")
    bare, other = (
        baselines.train(algorithm, env, recurrent=recurrent, **BRIEF)
        for env in (task, wrapped(task))
    )
    assert_frame_equal(other.episodes, bare.episodes)
    np.testing.assert_equal(other.policy_arrays, bare.policy_arrays)


def test_no_minibatch_is_empty_when_an_agent_only_waits_or_rows_are_few():
    maze = hm.Maze(np.zeros((1, 30), bool), starts=[(0, 0), (0, 1)], goals=[(0, 0), (0, 29)])
    trainer, collect = playing(Ippo(recurrent=True, minibatches=100, **SMALL), hm.get_task(maze))
    collect(0, 10)
    trainer.learn(collect(80, 10))
    updates = [trainer.state_dict()[f"optimizers/agent_{i}/action_head.bias/step"] for i in (0, 1)]
    assert updates == [0, 2 * SMALL["num_envs"]]


@either_critic
def test_the_return_improves_on_another_librarys_env(algorithm):
    settings = {"total_steps": 6000, "num_envs": 8, "shared_weights": True, "gamma": 0.9}
    run = baselines.train(algorithm, simple_spread_v4.parallel_env(N=2), tests=0, **settings)
    returns = run.episodes["return_agent_0"]
    assert returns.tail(80).mean() > returns.head(80).mean() + 2


def test_agents_with_different_actions_train_apart_but_cannot_share_weights():
    env = simple_speaker_listener_v4.parallel_env()
    run = baselines.train("mappo", env, **BRIEF)
    assert np.isfinite(run.logs["losses"].to_numpy()).all()
    with pytest.raises(ValueError, match=r"same number of actions, not \[3, 5\]"):
        baselines.train("mappo", env, shared_weights=True)


def test_mappo_refuses_an_env_without_a_state():
    class Stateless(BaseParallelWrapper):
        def __getattr__(self, name):
            if name == "state_space":
                raise AttributeError(name)
            return super().__getattr__(name)

    with pytest.raises(ValueError, match="no state_space; use ippo"):
        baselines.train("mappo", Stateless(hm.parallel_env(ROOM)))


@pytest.mark.parametrize("recurrent", [False, True])
def test_a_short_budget_gets_few_enough_copies_to_end_episodes(recurrent):
    task = hm.get_task("Doorway-v0", max_cycles=100)
    run = baselines.train("ippo", task, total_steps=128, recurrent=recurrent, tests=0)
    assert (run.settings["num_envs"], len(run.episodes) > 0) == (1, True)


def test_a_saved_state_size_too_large_to_build_is_refused():
    config = Mappo()
    arrays = config.make_policy(EnvSpec([3], [2], [False], [()], state_size=5), seed=0).arrays()
    with pytest.raises(ValueError, match="sizes do not fit"):
        config.load_policy(arrays | {"state_size": np.array([40_000_000])})


@pytest.mark.parametrize(
    ("largest", "scaled"),
    [([0, 8, 0], [[1, -0.5, 0], [0.5, 0, 0]]), ([1], [[0.5, -1, 0], [0.25, 0, 0]])],
)
def test_rewards_are_in_units_of_each_agents_largest_or_of_the_teams(largest, scaled):
    rewards = np.array([[[2.0, -4, 0]], [[1, 0, 0]]])
    trainer, _ = playing(Ippo(**SMALL), ROOM)
    trainer.state["largest_rewards"] = np.array(largest, float)
    assert trainer.scaled(rewards)[:, 0].tolist() == scaled
