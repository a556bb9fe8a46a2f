import numpy as np
import pandas as pd

import hetero_mazes as hm
from baselines import Run
from baselines.experiments.measuring.groups import group_runs
from baselines.experiments.results import Results
from baselines.papers import yielding
from baselines.papers.yielding_claims import A3C, CLAIMS, DENSE, LSTM, MAIN, PLUS, SIMPLE, verdicts


def seeds_of(label, before, after, task=MAIN):
    """Runs that play one length of episode in each phase, which is given for each seed."""
    runs = []
    for seed, lengths in enumerate(zip(before, after, strict=True)):
        episodes = {"steps": np.repeat(lengths, 30), "phase": np.repeat([0, 1], 30)}
        episodes |= {"success": True, "return_agent_0": 10.0, "return_agent_1": 10.0}
        run = Run.from_episodes(
            episodes,
            hm.get_task(task, change_at=150),
            algorithm=label,
            seed=seed,
            settings={"total_steps": 300},
        )
        runs.append(run)
    return runs


def verdicts_on(words, runs):
    table = verdicts(group_runs(runs))
    return table["Verdict"][table["Claim"].str.contains(words)].tolist()


def test_a_method_beats_another_only_if_their_intervals_are_apart():
    runs = seeds_of(LSTM, [14, 15, 16], [12, 12, 14]) + seeds_of(A3C, [18] * 3, [14] * 3)
    assert verdicts_on("beats A3C", runs) == ["held", "not held"]


def test_more_reward_is_better_and_equal_reward_is_not():
    runs = [run for label in (LSTM, A3C, DENSE) for run in seeds_of(label, [18], [14])]
    assert verdicts_on("earns more", runs) == ["not held"] * 2
    runs[0].episodes.loc[:29, "return_agent_1"] = 11.0
    assert verdicts_on("earns more", runs) == ["held", "not held"]


def test_a_drifting_makespan_varies_more():
    runs = [run for label in (LSTM, A3C, DENSE) for run in seeds_of(label, [18], [14])]
    for run in runs:
        run.episodes = run.episodes.iloc[np.repeat(np.arange(60), 10)].reset_index(drop=True)
    assert verdicts_on("varies less", runs) == ["not held"]
    for run in runs[1:]:
        run.episodes.loc[550:, "steps"] = 30
    assert verdicts_on("varies less", runs) == ["held"]


def test_optimal_takes_most_seeds():
    runs = seeds_of(PLUS, [14, 14, 18], [12, 13, 14]) + seeds_of(DENSE, [6], [9], SIMPLE)
    assert verdicts_on("pmrl-plus learns", runs) == ["held", "not held"]
    assert verdicts_on("dense network does not", runs) == ["held"]


def test_a_claim_without_its_runs_is_not_tested():
    assert verdicts_on("beats A3C", seeds_of(LSTM, [14], [12])) == ["not tested"] * 2


def test_the_study_runs_once_each_variant_that_a_claim_or_a_figure_needs():
    conditions = yielding.study().conditions
    needed = {(task, label) for _, task, _, test in CLAIMS for label in test.labels}
    needed |= {(task, label) for task, labels in yielding.EXPERIMENTS.values() for label in labels}
    assert {(each.task.name, each.label) for each in conditions} == needed
    assert len({each.fingerprint for each in conditions}) == len(conditions)
    assert all(each.settings["total_steps"] == 2 * each.task.change_at[0] for each in conditions)


def test_the_full_study_is_as_long_as_the_paper_s():
    study = yielding.study(full=True)
    lengths = {(each.settings["total_steps"], each.task.change_at) for each in study.conditions}
    assert (lengths, len(study.conditions[0].seeds)) == ({(20_000_000, (10_000_000,))}, 3)


def test_the_conclusion_draws_what_there_are_runs_for(tmp_path, capsys):
    runs = seeds_of(PLUS, [6, 6], [6, 9], SIMPLE)
    bids = {f"agent_{agent}/goal_{goal}": [0.0, 1.0] for agent in (0, 1) for goal in (0, 1)}
    for run in runs:
        run.logs["bids"] = pd.DataFrame({"total_steps": [100, 300], **bids})
    sections = yielding.conclude(Results("", runs), tmp_path)
    assert "pmrl-plus: optimal in 2 of 2" in capsys.readouterr().out
    pictures = [picture.path for section in sections for picture in section.pictures]
    names = [path.name for path in pictures if path.stat().st_size]
    assert names == ["experiment-3.png", "bids-yieldsimple-v0.png"]
