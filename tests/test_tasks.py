"""The tasks that come with the package."""

import pytest

import hetero_mazes as hm
from tests.stage import ROOT

NAMES = sorted(file.stem for file in (ROOT / "hetero_mazes" / "tasks").glob("*.toml"))


@pytest.mark.parametrize("name", NAMES)
def test_each_asks_one_question_and_every_maze_has_a_plan_within_its_limit(name):
    task = hm.get_task(name)
    assert task.description.count("?") == 1
    rules = {"collisions": task.collisions, "on_goal": task.on_goal, "can_stop": task.can_stop}
    for maze in {maze for pool in task.pools for maze in pool}:
        assert 3 * hm.solve(maze, **rules).makespan <= task.max_cycles


@pytest.mark.parametrize("name", NAMES)
def test_all_agents_have_one_observation_space(name):
    env = hm.parallel_env(name)
    assert len({str(env.observation_space(agent)) for agent in env.possible_agents}) == 1


def test_the_test_pool_has_the_training_pool_s_rules_and_none_of_its_floors():
    train, test = hm.get_task("PoolTrain-v0"), hm.get_task("PoolTest-v0")
    assert len({maze.walls.tobytes() for maze in train.mazes + test.mazes}) == 48 + 16
    assert vars(train).keys() - {k for k, v in vars(test).items() if vars(train)[k] == v} == {
        "mazes",
        "name",
        "description",
    }


@pytest.mark.parametrize("name", ["Corridor-v0", "Crossing-v0", "Doorway-v0"])
def test_where_agents_meet_someone_must_give_way(name):
    assert hm.solve(name).makespan > hm.lower_bound(name)


def test_agents_meet_only_once_the_door_has_closed():
    assert not any(hm.interference_states("ClosingDoor-v0"))
    assert all(hm.interference_states("ClosingDoor-v0", phase=1))


def test_the_change_back_restores_the_first_maze_and_selfishness_costs_in_each_phase():
    first, second, third = hm.get_task("ChangeBack-v0").pools
    assert first == third != second
    assert all(hm.price_of_selfishness("ChangeBack-v0", phase=p).steps for p in range(3))
