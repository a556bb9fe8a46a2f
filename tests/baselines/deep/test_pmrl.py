from types import SimpleNamespace

import numpy as np
import pytest

import baselines
import hetero_mazes as hm
from baselines.algorithm import Start
from baselines.deep.collector import Collector
from baselines.deep.contested_bids import NOWHERE, note_taken_goals, own_block
from baselines.deep.pmrl_plus import PmrlPlus
from baselines.deep.team_record import Search, TeamRecord, move_bids, share_of_pay, time_episode
from tests.stage import LEFT, RIGHT, STOP, started, step, wrapped

QUICK = {"lstm": None, "hidden_units": 4, "total_steps": 24_000, "tests": 0}


def learning(config, env):
    trainer, _ = config.start_trainer(env, 0, Start())
    collector = Collector(config, env, trainer.policy, 0)
    return trainer, lambda first: collector.collect(first, config.rollout_steps, trainer.explore)[0]


def test_pmrl_plus_yields_before_and_after_the_change():
    task = hm.get_task("YieldSimple-v0", change_at=300_000)
    run = baselines.train("pmrl-plus", task, seed=100, lstm=None, total_steps=650_000, tests=1)
    assert baselines.summarize(run)["makespan"].tolist() == [6, 6]
    assert [hm.solve(task, phase=phase).makespan for phase in (0, 1)] == [6, 6]


def test_pmrl_om_bids_only_for_its_target_and_settles_at_the_fewest_steps():
    task = hm.get_task(hm.Maze.from_text("*A..*"), max_cycles=100)
    greedy, curious = (
        baselines.train("pmrl-om", task, xi=10, random_target=chance, **QUICK).logs["bids"].iloc[-1]
        for chance in (0, 0.5)
    )
    assert curious[["agent_0/goal_0", "agent_0/goal_1"]].tolist() == pytest.approx([1, 3], abs=0.01)
    assert (np.abs(greedy.iloc[1:] - [1, 3]) < 0.01).sum() == 1


def test_contested_bids_give_the_farthest_goal_to_the_agent_that_gets_there_first():
    task = hm.get_task(hm.Maze.from_text("A.B...*\n*.*...."), collisions="none", max_cycles=40)
    only_contests = {"team_bids": False, "patience": 10**9, "xi": 50, "total_steps": 100_000}
    run = baselines.train("pmrl-plus", task, **QUICK | only_contests)
    slower, quicker = run.logs["bids"].iloc[-1, 1:].to_numpy().reshape(2, 3)
    assert (quicker.argmax(), slower.argmax()) == (0, 2)  # the slower takes its next farthest
    assert [quicker[0], *slower[1:]] == pytest.approx([4, 1, 3], abs=0.5)


def test_a_spare_goal_far_away_is_left_alone():
    task = hm.get_task(hm.Maze.from_text("A.B...*\n*.*...."), max_cycles=40)
    run = baselines.train("pmrl-plus", task, patience=500, **QUICK)
    assert baselines.evaluate(run, episodes=1).steps[0] == 1


def test_no_goal_is_fixed_upon_over_a_pool():
    mazes = [hm.Maze.from_text(text) for text in ("*A...*\n*B...*", "*...A*\n*...B*")]
    task = hm.get_task(mazes, max_cycles=20)
    run = baselines.train("pmrl-plus", task, total_steps=60_000, tests=0)
    assert set(baselines.evaluate(run, episodes=10).steps) == {1}


def test_two_agents_do_not_cross_over_to_their_farthest_goals():
    task = hm.get_task(hm.Maze.from_text("A..*\n....\nB..*"), max_cycles=30)
    steps = [
        baselines.evaluate(run, episodes=1).steps[0]
        for patience in (1000, 10**9)  # with the second, the team never counts as stalled
        for run in [
            baselines.train("pmrl-plus", task, total_steps=120_000, patience=patience, tests=0)
        ]
    ]
    assert steps[0] == hm.solve(task).makespan < steps[1]


@pytest.mark.parametrize("view_radius", [None, 3])
def test_four_agents_share_out_the_goals_as_in_their_quickest_episode(view_radius):
    task = hm.get_task("YieldFour-v0", max_cycles=30, view_radius=view_radius)
    run = baselines.train("pmrl-plus", task, total_steps=200_000, patience=2000, tests=0)
    bids = run.logs["bids"].iloc[-1, 1:].to_numpy().reshape(4, 4)
    assert sorted(np.nonzero(bids)[1]) == [0, 1, 2, 3]
    assert baselines.evaluate(run, episodes=1).steps[0] == hm.solve(task).makespan


def test_a_search_pays_for_rare_goals_in_time_and_then_for_the_records_goal_alone():
    records, bids = TeamRecord(*np.zeros((2, 1), int), np.zeros((1, 2))), np.zeros((1, 2))

    def episode(goal, took, steps):
        state = SimpleNamespace(goal=goal, took=took, steps=steps, target=bids[0].argmax())
        pay = share_of_pay(records, Search(patience=2), 0, state)
        move_bids(records, bids, 0, state)
        time_episode(records, 0, steps, timed_out=False, patience=2)
        return pay

    for _ in range(3):
        time_episode(records, 0, 8, timed_out=True, patience=2)  # sets no record
    searching = [episode(0, 2, 9), episode(0, 2, 9), episode(1, 5, 7), episode(1, 7, 8)]
    assert searching == pytest.approx([1.1, 0.1 + (29 / 30) ** 4, 1.1, 0.1])
    assert bids.tolist() == [[0, 5]]
    episode(0, 2, 7)  # a tie is no record, so the search is over
    assert [episode(0, 2, 9), episode(1, 7, 9), episode(1, 8, 9)] == pytest.approx([0, 1.1, 0.1])


def test_pmrl_om_learns_from_the_internal_reward():
    task = hm.get_task(hm.Maze.from_text("*A..*"), max_cycles=20)
    settings = {**QUICK, "total_steps": 60_000, "random_target": 0.2, "xi": 10}
    runs = [baselines.train("pmrl-om", task, delta=delta, **settings) for delta in (0, 100)]
    assert [baselines.evaluate(run, episodes=1).steps[0] for run in runs] == [1, 3]


def test_a_coarse_agent_finds_its_goals_place_and_sees_another_take_it():
    env = started("A.*.\n....\nB*..\n....", coarsen=(1, 2), upsample=False)
    views = [env.reset()[0]["agent_1"]]
    views += [step(env, RIGHT, STOP)[0]["agent_1"] for _ in range(2)]
    views += [step(env, STOP, move)[0]["agent_1"] for move in (LEFT, RIGHT)]
    assert own_block(views[-1]) == 2
    taken_after = np.zeros(3, np.int64)
    for steps in range(1, 5):
        note_taken_goals(
            np.array([1, 2, NOWHERE]), views[steps - 1], views[steps], steps, taken_after
        )
    assert taken_after.tolist() == [2, 0, 0]  # its own goal stays in view


def test_a_change_clears_the_bids_shrinks_the_heads_and_centres_the_views_anew():
    before, after = map(hm.Maze.from_text, ("A*....", "*....A"))
    config = PmrlPlus(learning_rate=1e-9, rollout_steps=3, lstm=None)
    env = hm.parallel_env(before, changes=[(960, after)], max_cycles=3)
    trainer, collect = learning(config, env)
    policy = trainer.policy
    for first_step in range(0, 2000, 96):
        old, had_bids = policy.arrays(), trainer.state["bids"].any()
        rollout = collect(first_step)
        trainer.learn(rollout)
        if trainer.state["changed_at"][0]:
            break
    new = policy.arrays()
    assert had_bids
    assert not trainer.state["bids"].any()
    assert not trainer.state["fewest"].any()
    for layer, factor in {
        "encoder.0.weight": 1,
        "action_head.weight": 0.01,
        "value_head.bias": 0.01,
    }.items():
        name = f"network/agent_0.{layer}"
        np.testing.assert_allclose(new[name], factor * old[name], atol=1e-6)
    np.testing.assert_allclose(
        new["network/agent_0.centering.mean"], rollout.inputs[0].observations[-1].mean(0), atol=1e-6
    )


def test_the_policy_is_shrunk_once_when_a_new_target_has_clearly_outbid_the_old():
    config = PmrlPlus(learning_rate=1e-9, xi=1e9, rollout_steps=1, lstm=None)
    env = hm.parallel_env(hm.Maze.from_text("*.A..*"))
    trainer, collect = learning(config, env)
    policy = trainer.policy
    head, sizes = policy.network["agent_0"].action_head.weight, []
    first = head.norm().item()
    for turn, bids in enumerate([(0.1, 0.5), (0.9, 0.1), (2, 3), (2, 1.1), (2, 0.9), (2, 0.1)]):
        trainer.state["bids"][0] = bids
        trainer.learn(collect(32 * turn))
        sizes.append(head.norm().item() / first)
    assert sizes == pytest.approx([1, 1, 1, 1, 0.3, 0.3])


def test_local_views_of_shared_goals_are_refused_with_the_way_out():
    task = hm.get_task("YieldSimple-v0", view_radius=1, phase=0)
    for source in (task, wrapped(task)):
        with pytest.raises(ValueError, match="contested_bids=False"):
            baselines.train("pmrl-plus", source, total_steps=1)
    baselines.train("pmrl-plus", task, total_steps=1, tests=0, contested_bids=False)


@pytest.mark.parametrize(("others_pay", "paid"), [(True, {10, 11}), (False, {11})])
def test_a_goal_other_than_the_target_pays_as_usual_or_nothing(others_pay, paid):
    config = PmrlPlus(others_pay=others_pay, gamma=1, random_target=1, lstm=None)
    trainer, collect = learning(config, hm.parallel_env(hm.Maze.from_text("*A*")))
    rewards, rewards_of = [], trainer.rewards_of
    trainer.rewards_of = lambda rollout: rewards.append(rewards_of(rollout)) or rewards[-1]
    trainer.learn(collect(0))
    assert set(rewards[0].ravel()) - {0} == paid


def test_a_slower_workers_rollout_from_before_a_change_moves_no_bid_and_is_no_new_change():
    old, new = (hm.parallel_env(hm.Maze.from_text(text)) for text in ("A*..", "..*A"))
    config = PmrlPlus(lstm=None)
    trainer, collect = learning(config, new)
    trainer.learn(collect(0))
    trainer.state["changed_at"][:], bids = 5000, trainer.state["bids"].copy()
    trainer.learn(learning(config, old)[1](800))
    assert trainer.state["changed_at"].tolist() == [5000]
    assert np.array_equal(trainer.state["bids"], bids)
