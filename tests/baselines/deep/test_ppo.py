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
from baselines.deep.batches import state_range
from baselines.deep.learner import by_largest
from baselines.deep.ppo import Ippo, Mappo, terms_of
from baselines.deep.replay import Minibatch, Replay, Samples, advantages_of
from baselines.deep.roster import Roster
from baselines.runs.arrays import group, read_arrays, write_arrays
from baselines.runs.checkpoints import Checkpoints
from tests.stage import wrapped

ROOM = hm.get_task(hm.Maze.from_text("A..b\nB..a"), coarsen=(1, 2), max_cycles=7, slip=0.1)
SMALL = {"num_envs": 8, "rollout_steps": 10, "hidden_units": 16}
BRIEF = {"total_steps": 400, **SMALL}

either_critic = pytest.mark.parametrize("algorithm", [Ippo, Mappo])
either_memory = pytest.mark.parametrize("recurrent", [False, True])
either_sharing = pytest.mark.parametrize("shared_weights", [False, True])


def playing(config, task):
    env = hm.parallel_env(config.adapt(task))
    policy = config.first_policy(env, 0, Start())
    return policy, config.new_collector(env, policy, 0)


def advantages(rewards, values, continues, timed_out=(0, 0, 0)):
    """One agent's, with γ = λ = 0.5, where any last view is worth 100."""

    def column(numbers, dtype):
        return np.array(numbers, dtype)[:, None, None]

    rollout = SimpleNamespace(
        values=column(values, np.float32),
        final_values=column([100] * 3, np.float32),
        continues=column(continues, bool),
        timed_out=column(timed_out, bool),
    )
    return advantages_of(rollout, column(rewards, float), 0.5, 0.5).ravel().tolist()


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
def test_a_time_out_is_worth_its_last_view_and_not_the_next_start(algorithm):
    task = hm.get_task(hm.Maze.from_text("A......a"))
    _, whole = playing(algorithm(**SMALL), task)
    _, cut = playing(algorithm(**SMALL), task.replace(max_cycles=3))
    values, rollout = whole.collect(0, 3)[0].values, cut.collect(0, 3)[0]
    assert (values[3] != values[0]).any()
    found = advantages_of(rollout, rollout.rewards, 0.9, 1.0)
    np.testing.assert_allclose(found[0], 0.9**3 * values[3] - values[0], atol=1e-6)


def test_the_loss_clips_only_what_would_gain_and_skips_the_actions_of_a_waiting_agent():
    ratios = torch.tensor([[1.5, 1.5, 0.5, 0.5, 1.1, 9.0, 9.0]])
    samples = Samples(
        actions=torch.zeros(1, 7, dtype=torch.int64),
        log_chances=(0.25 / ratios).log(),
        advantages=torch.tensor([[1.0, -1, 2, -2, 3, 50, 50]]),
        returns=torch.tensor([[1.0, 1, 1, 1, 1, 5, 50]]),
        active=torch.tensor([[True] * 5 + [False] * 2]),
        counted=torch.tensor([[True] * 6 + [False]]),
    )
    log_policy = torch.tensor([0.25, 0.75]).log()[:, None, None].expand(2, 1, 7)
    terms = terms_of(Minibatch(samples, log_policy, torch.zeros(1, 7)), clip_range=0.2)
    gain = (1.2 * 1 + 1.5 * -1 + 0.5 * 2 + 0.8 * -2 + 1.1 * 3) / 5
    entropy = -(0.25 * math.log(0.25) + 0.75 * math.log(0.75))
    loss = terms.loss(Ippo(value_weight=0.3, beta=0.7))
    assert loss.item() == pytest.approx(-gain + 0.3 * (5 + 25) / 6 - 0.7 * entropy, abs=1e-6)


@either_critic
@either_memory
@either_sharing
def test_replay_meets_the_chances_and_values_with_which_the_steps_were_played(
    algorithm, recurrent, shared_weights
):
    config = algorithm(recurrent=recurrent, shared_weights=shared_weights, **SMALL)
    policy, collector = playing(config, ROOM)
    collector.collect(0, 10)
    rollout, _ = collector.collect(80, 10)
    assert rollout.starts[1:-1].any()
    assert not rollout.starts[0].all()
    for number, squad in enumerate(policy.squads):
        replay, seen = Replay(rollout, number, squad, np.zeros_like(rollout.values[1:]), 1), 0
        for samples, log_policy, values in replay.minibatches(3, np.random.default_rng(0)):
            log_chances = log_policy.gather(0, samples.actions[None])[0]
            torch.testing.assert_close(log_chances, samples.log_chances)
            torch.testing.assert_close(values, samples.returns)
            seen += samples.counted.sum()
        assert seen == rollout.counted[..., squad.members].sum()


@either_critic
@either_sharing
def test_many_copies_skip_repeated_views_and_play_as_without(
    algorithm, shared_weights, monkeypatch
):
    config = algorithm(shared_weights=shared_weights, **SMALL | {"num_envs": 128})
    skipping, _ = playing(config, ROOM)[1].collect(0, 10)
    monkeypatch.setattr("baselines.deep.acting._MANY_ROWS", math.inf)
    plain, _ = playing(config, ROOM)[1].collect(0, 10)
    assert plain.timed_out.any()
    for name in ("logits", "values", "final_values"):
        np.testing.assert_allclose(getattr(skipping, name), getattr(plain, name), atol=1e-6)


def test_a_team_reward_reaches_the_last_action_of_the_agent_that_arrived_first():
    task = hm.get_task(hm.Maze.from_text("Aa#B..b"), reward_on="team")
    _, collector = playing(Ippo(num_envs=8, rollout_steps=60), task)
    rollout, _ = collector.collect(0, 60)
    paid = advantages_of(rollout, rollout.rewards, 0.9, 1.0)
    credit = paid - advantages_of(rollout, 0 * rollout.rewards, 0.9, 1.0)
    step, copy = np.argwhere((rollout.rewards[..., 0] > 0) & ~rollout.active[..., 0])[0]
    arrival = rollout.active[:step, copy, 0].nonzero()[0][-1]
    assert credit[arrival, copy, 0] == pytest.approx(0.9 ** (step - arrival), abs=1e-5)


@either_critic
def test_agents_have_a_network_each_unless_they_share_one_that_knows_who_is_who(algorithm):
    separate = baselines.train(algorithm, ROOM, **BRIEF)
    assert [net.blueprint.inputs for net in separate.policy.networks] == [5 * 8, 5 * 2]
    assert {"agent_0/kl", "agent_1/kl"} < set(separate.logs["losses"])

    shared = baselines.train(algorithm, ROOM, shared_weights=True, **BRIEF)
    assert [net.blueprint.inputs for net in shared.policy.networks] == [5 * 8 + 2]
    env = hm.parallel_env(ROOM)
    view = env.reset(seed=0)[0]["agent_0"]
    shared.policy.reset(env, 0)
    first, second = shared.policy.logits({"agent_0": view, "agent_1": view})
    assert (first != second).all()


def test_only_mappos_critic_reads_the_state_and_it_is_scaled_by_its_space():
    assert playing(Ippo(**SMALL), ROOM)[1].collect(0, 1)[0].states is None
    states = playing(Mappo(**SMALL), ROOM)[1].collect(0, 10)[0].states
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
    np.testing.assert_equal(*(group("networks", r.policy_arrays) for r in (scaled, plain)))


@either_critic
def test_a_team_learns_to_take_turns_at_a_door(algorithm):
    maze = hm.Maze.from_text("A.b\n#.#\nB.a")
    task = hm.get_task(
        maze, reward_on="team", goal_reward=500, collision_reward=-50, wall_reward=-20
    )
    run = baselines.train(algorithm, task, total_steps=40_000, num_envs=32)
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
    state, means = read_arrays(path), "learner/trainer/adam_0/exp_avg"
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
        if name.startswith("networks/"):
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
    policy, collector = playing(Ippo(recurrent=True, **SMALL), hm.get_task(maze))
    collector.collect(0, 10)
    rollout, _ = collector.collect(80, 10)
    for number, expected in enumerate([0, SMALL["num_envs"]]):
        replay = Replay(rollout, number, policy.squads[number], rollout.values[1:], 1)
        assert len(list(replay.minibatches(100, np.random.default_rng(0)))) == expected


@either_critic
def test_the_return_improves_on_another_librarys_env(algorithm):
    settings = {"total_steps": 6000, "num_envs": 8, "shared_weights": True, "gamma": 0.9}
    run = baselines.train(algorithm, simple_spread_v4.parallel_env(N=2), **settings)
    returns = run.episodes["return_agent_0"]
    assert returns.tail(80).mean() > returns.head(80).mean() + 2


def test_agents_with_different_actions_train_apart_but_cannot_share_weights():
    env = simple_speaker_listener_v4.parallel_env()
    run = baselines.train("mappo", env, **BRIEF)
    assert np.isfinite(run.logs["losses"].to_numpy()).all()
    with pytest.raises(ValueError, match=r"same number of actions, but they have \[3, 5\]"):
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
    run = baselines.train("ippo", task, total_steps=128, recurrent=recurrent)
    assert (run.settings["num_envs"], len(run.episodes) > 0) == (1, True)


def test_a_saved_state_size_beyond_the_saved_weights_is_refused():
    config = Mappo()
    arrays = config.new_policy(Roster([3], [2], [False], state=5), seed=0).arrays()
    with pytest.raises(ValueError, match="sizes do not fit"):
        config.load_policy(arrays | {"state_size": np.array([4_000_000])})


@pytest.mark.parametrize(
    ("largest", "scaled"),
    [([0, 8, 0], [[1, -0.5, 0], [0.5, 0, 0]]), ([1], [[0.5, -1, 0], [0.25, 0, 0]])],
)
def test_rewards_are_in_units_of_each_agents_largest_or_of_the_teams(largest, scaled):
    rewards = np.array([[[2.0, -4, 0]], [[1, 0, 0]]])
    assert by_largest(rewards, np.array(largest, float))[:, 0].tolist() == scaled
