import numpy as np
import pandas as pd
import pytest

import baselines
import hetero_mazes as hm
from baselines import Run, summarize
from baselines.experiments.measuring import references

NEAR, FAR = hm.Maze.from_text("A..a.."), hm.Maze.from_text("A....a")  # optima 3 and 5
CAP = 50
STILL = hm.get_task(NEAR, max_cycles=CAP)


def run_of(steps, task=STILL, evaluations=None, seed=0, **columns):
    episodes = {"steps": steps, "success": np.array(steps) < CAP, **columns}
    return Run.from_episodes(episodes, task, seed=seed, evaluations=evaluations)


def changing(at):
    return hm.get_task(NEAR, changes=[(at, FAR)], max_cycles=CAP)


def rows(*runs, **options):
    return summarize(runs, per_run=True, **options).to_dict("records")


def test_measures_of_a_run_without_tests_worked_by_hand():
    """A twentieth is 10 steps. Those that end at 70, 80 and 90 are the first to pass."""
    steps = [CAP, 10, *[5] * 26, 4, 3, 3]
    (row,) = rows(run_of(steps, collisions=[9] * 28 + [3, 0, 0]))
    assert (row["optimum"], row["reference"], row["judged_on"]) == (3, "optimum", "training")
    assert (row["played"], row["test_episodes"]) == ("as trained", 3)
    assert (row["success_rate"], row["makespan"], row["collisions"]) == (1, 10 / 3, 1)
    assert row["makespan_ratio"] == pytest.approx(10 / 9)
    assert row["regret"] == 47 + 7 + 26 * 2 + 1
    assert (row["steps_to_steady"], row["episodes_to_steady"]) == (70, 4)
    assert not row["ends_optimal"]
    assert not row["never_steady"]


def test_the_end_of_a_phase_is_the_last_twentieth_of_its_steps():
    assert rows(run_of([3] * 600 + [CAP] * 2))[0]["success_rate"] == 0


def test_tolerance_and_streak_say_what_steady_is():
    run = run_of([4, 4, 9, 3, 3, 3])
    assert rows(run, streak=2)[0]["episodes_to_steady"] == 1
    assert rows(run, streak=2, tolerance=0)[0]["episodes_to_steady"] == 4
    assert rows(run, streak=4)[0]["never_steady"]
    assert pd.isna(rows(run, streak=7)[0]["never_steady"])
    with pytest.raises(ValueError, match="streak"):
        rows(run, streak=0)


def test_giving_up_early_is_not_a_short_makespan():
    (row,) = rows(Run.from_episodes({"steps": [1] * 10, "success": False}, STILL))
    assert (row["makespan"], row["never_steady"], row["ends_optimal"]) == (CAP, True, False)


def test_runs_that_never_get_there_are_charged_the_phase_and_counted():
    (row,) = summarize([run_of([3] * 10), run_of([CAP] * 10, seed=1)]).to_dict("records")
    assert (row["runs"], row["never_steady"], row["ends_failing"]) == (2, 1, 1)
    assert row["steps_to_steady"] == (3 + 10 * CAP) / 2


def test_recovery_is_to_the_margin_before_the_change_and_steady_is_to_the_optimum():
    before, after = rows(run_of([7] * 10 + [20, 12] + [11] * 10, changing(70)))
    assert (before["optimum"], after["optimum"]) == (3, 5)
    assert np.isnan(before["recovery_steps"])
    assert (after["recovery_steps"], after["never_recovered"]) == (20 + 12 + 11, False)
    assert (after["steps_to_steady"], after["never_steady"]) == (20 + 12 + 110, True)


def test_failing_as_before_is_no_recovery():
    assert rows(run_of([CAP] * 20, changing(10 * CAP)))[1]["never_recovered"]


def test_episodes_that_end_out_of_order_count_in_their_own_phase():
    phase = [0] * 10 + [1, 0, 1, 0] + [1] * 8
    before, after = rows(run_of([5 if each else 3 for each in phase], changing(30), phase=phase))
    assert (before["episodes"], after["episodes"]) == (12, 10)
    assert before["regret"] == after["regret"] == 0
    assert after["steps_to_steady"] == 5


def test_forgetting_is_read_from_later_evaluations_of_an_earlier_phase():
    evaluations = {
        "total_steps": [15, 15, 60, 60],
        "phase": [0, 1, 0, 1],
        "steps": [3, 40, 9, 5],
        "success": True,
    }
    before, after = rows(run_of([6] * 20, changing(30), evaluations))
    assert (before["judged_on"], before["makespan"], after["makespan"]) == ("greedy", 3, 5)
    assert before["forgetting"] == 2
    assert np.isnan(after["forgetting"])


def test_a_run_that_ended_before_a_phase_is_counted_as_absent():
    table = summarize([run_of([5] * 20, changing(70)), run_of([3] * 20, changing(70), seed=1)])
    assert table[["phase", "runs", "absent"]].to_numpy().tolist() == [[0, 2, 0], [1, 1, 1]]


def test_each_maze_of_a_pool_has_its_own_optimum():
    (row,) = rows(run_of([3, 5, 5], hm.get_task([NEAR, FAR]), maze=[0, 1, 1]))
    assert (row["makespan_ratio"], row["regret"], row["optimum"]) == (1, 0, 5)


def test_a_pool_too_large_to_plan_gets_lower_bounds_after_a_few_tries(monkeypatch):
    tried = []

    def refuse(maze, **keywords):
        tried.append(maze)
        raise hm.TooLarge

    monkeypatch.setattr(references.hm, "solve", refuse)
    pool = [hm.Maze(np.zeros((1, 31), bool), [(0, 0)], [(0, far)]) for far in range(1, 31)]
    (row,) = rows(run_of([2, 4, 6, 8, 10], hm.get_task(pool), maze=range(5)))
    references._least_makespan.cache_clear()
    assert (row["reference"], row["makespan_ratio"], len(tried)) == ("lower bound", 2, 3)


def test_a_maze_without_a_plan_gets_its_lower_bound():
    (row,) = rows(run_of([CAP], hm.get_task(hm.Maze.from_text("AbaB"))))
    assert (row["reference"], row["optimum"]) == ("lower bound", 2)


def test_without_a_task_only_what_needs_no_optimum_is_measured():
    (row,) = summarize(run_of([19] * 10 + [4, 6], None)).to_dict("records")
    assert (row["reference"], row["makespan"], row["success_rate"]) == ("none", 5, 1)
    assert all(pd.isna(row[name]) for name in ("regret", "makespan_ratio", "never_steady"))


def test_runs_with_one_name_but_other_settings_or_tasks_are_not_pooled():
    episodes = {"steps": [3], "success": True}
    runs = [Run.from_episodes(episodes, STILL, settings={"alpha": a}) for a in (1, 2, 1)]
    runs += [Run.from_episodes(episodes, task) for task in (STILL.replace(slip=0.5), FAR)]
    table = summarize(runs)
    assert table["runs"].tolist() == [2, 1, 1, 1]
    assert table["label"][:2].tolist() == ["external (alpha=1)", "external (alpha=2)"]
    assert table["task"].nunique() == 3
    assert "slip=0.5" in table["task"][2]


def test_settings_that_hold_lists_and_tables_are_compared_by_value():
    settings = [{"a": [1, {"b": b}], "c": 0} for b in (2, 3)] + [{"c": 0.0, "a": [1, {"b": 2}]}]
    runs = [Run.from_episodes({"steps": [3], "success": True}, settings=each) for each in settings]
    assert summarize(runs)["runs"].tolist() == [2, 1]


def test_the_planner_scores_the_optimum_in_every_phase():
    task = hm.get_task("YieldSimple-v0", change_at=120)
    run = baselines.train("planner", task, episodes=40)
    table = summarize(run)
    assert table["makespan_ratio"].tolist() == [1, 1]
    assert table["regret"].tolist() == [0, 0]
    assert (table["forgetting"][0], table["recovery_steps"][1]) == (0, 12)  # its first test


def test_nothing_gives_an_empty_table_and_a_stranger_is_refused():
    assert "regret_low" in summarize([])
    with pytest.raises(TypeError, match="expected runs"):
        summarize([pd.DataFrame()])
