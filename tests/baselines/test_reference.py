import pytest

import baselines
import hetero_mazes as hm


def test_the_planner_plays_the_optimum_of_each_phase():
    run = baselines.train("planner", hm.get_task("Yield-v0", change_at=28), episodes=4)
    assert run.episodes["steps"].tolist() == [14, 14, 12, 12]


@pytest.mark.parametrize("on_goal", ["freeze", "vanish"])
def test_the_planner_recovers_from_slips_and_random_is_far_behind(on_goal):
    task = hm.get_task("YieldSimple-v0", phase=0, slip=0.2, on_goal=on_goal)
    planner, random = (
        baselines.train(n, task, episodes=30).episodes for n in ("planner", "random")
    )
    assert planner["success"].all()
    assert 6 < planner["steps"].mean() < 12 < 40 < random["steps"].mean()


def test_replanning_copes_with_a_spare_goal_behind_a_frozen_agent():
    task = hm.get_task(hm.Maze.from_text("**AB.......*"), slip=1e-9)
    assert baselines.train("planner", task, episodes=2).episodes["steps"].tolist() == [8, 8]
