import numpy as np
import pytest

import baselines
import hetero_mazes as hm
from baselines.experiments.measuring.groups import group_runs
from baselines.experiments.results import Results
from baselines.papers import doorway, doorway_figures
from tests.stage import DOWN, RIGHT, STOP, UP, started, step


@pytest.fixture(scope="module")
def runs():
    return [
        baselines.train(each.algorithm, each.task, seed=seed, label=each.label, **each.settings)
        for each in doorway.study().conditions
        for seed in range(30)
    ]


def test_the_study_has_a_hundred_seeds_unless_told_otherwise():
    usual, few = (doorway.study(count).conditions[0].seeds for count in (None, 3))
    assert (len(usual), few) == (100, (0, 1, 2))


def test_the_learners_rank_as_in_the_paper(runs):
    table = doorway.comparison(group_runs(runs)).set_index("Learner")

    def figure(learner, column):
        return float(table.loc[learner].iloc[column].split()[0].rstrip("%").replace(",", ""))

    rows, converged, steps = range(3)
    assert figure("independent-q", converged) < 20 < figure("entropy-q", converged)
    assert 13 <= figure("entropy-q", steps) < 14.5 < 16.5 < figure("joint-q", steps) < 19
    assert 35 < figure("entropy-q", rows) < figure("joint-q", rows) / 6


def test_the_cell_before_the_door_is_detected_most(runs):
    entropy_runs = [run for run in runs if run.label == "entropy-q"]
    for agent, cell in enumerate(doorway_figures.BEFORE_DOOR):
        shares = doorway_figures.detection_shares(entropy_runs, agent)
        assert np.unravel_index(shares.argmax(), shares.shape) == cell


def test_the_conclusion_prints_the_table_and_draws_every_figure(runs, tmp_path, capsys):
    sections = doorway.conclude(Results("", runs), tmp_path)
    assert "13.5 ± 0.92" in capsys.readouterr().out
    pictures = [picture.path for section in sections for picture in section.pictures]
    assert [path.name for path in pictures if path.stat().st_size] == [
        *("converged-runs.png", "interference-states.png", "entropy-before-the-door.png"),
        *("a-gives-way.gif", "b-gives-way.gif"),
    ]


def test_a_pattern_that_never_occurs_is_said_not_to(runs, tmp_path):
    run = next(run for run in runs if run.label == "entropy-q" and doorway.has_converged(run))
    notes, pictures = doorway_figures.giving_way([run], tmp_path)
    assert (len(pictures), sum("in none of" in note for note in notes)) == (1, 1)


@pytest.mark.parametrize("waits", [0, 1])
def test_the_agent_that_gives_way_is_second_through_the_door(waits):
    env = started(hm.get_task("Doorway-v0"))
    routes = [[RIGHT] * 3 + [way] * 3 + [RIGHT] for way in (DOWN, UP)]
    routes[waits] = [STOP] * 7 + routes[waits]
    routes[1 - waits] += [STOP] * 7
    scenes = []
    for actions in zip(*routes, strict=True):
        step(env, *actions)
        scenes.append(env.unwrapped.scene())
    assert doorway_figures.who_gives_way(scenes) == waits


@pytest.mark.parametrize(
    ("steps", "converged"),
    [([99] + [14] * 20, True), ([13] + [14] * 19, False), ([500] * 20, False), ([13] * 19, False)],
)
def test_converging_takes_twenty_finished_episodes_of_one_length(steps, converged):
    run = baselines.Run.from_episodes({"steps": steps, "success": np.array(steps) < 500})
    assert doorway.has_converged(run) is converged
