import contextlib
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hetero_mazes as hm
from baselines.experiments.study import Study, load_study
from tests.baselines.experiments.troublemakers import MODULE

LEAST = {"algorithms": ["joint-q", "entropy-q"], "tasks": ["Doorway-v0"], "seeds": 20}


def study(**changes):
    return Study.from_table(LEAST | changes)


def pairs(made):
    return [(condition.label, condition.task.name) for condition in made.conditions]


def test_the_least_file_is_three_lines(tmp_path):
    path = tmp_path / "first.toml"
    path.write_bytes(b'\xef\xbb\xbfalgorithms = ["joint-q"]\r\ntasks = ["Doorway-v0"]\r\nseeds = 3')
    made = load_study(path)
    assert (made.title, made.conditions[0].seeds) == ("first", (0, 1, 2))
    assert pairs(made) == [("joint-q", "Doorway-v0")]
    assert made.conditions[0].task == hm.get_task("Doorway-v0")


def test_vary_makes_every_combination_and_a_bare_list_is_one_value():
    made = study(
        algorithms=[{"name": "joint-q", "label": "Q", "vary": {"alpha": [0.1, 0.5]}}],
        keywords={"coarsen": [1, 2], "vary": {"can_stop": [True, False]}},
    )
    assert pairs(made) == [
        (f"Q (alpha={alpha})", f"Doorway-v0 (can_stop={stop})")
        for stop in ("true", "false")
        for alpha in (0.1, 0.5)
    ]
    last = made.conditions[-1]
    assert (last.settings["alpha"], last.task.can_stop, last.task.coarsen) == (0.5, False, (1, 2))


def test_an_entry_overrides_what_is_shared():
    made = study(
        algorithms=["joint-q", {"name": "entropy-q", "alpha": 0.9, "episodes": 7}],
        settings={"total_steps": 1e3, "vary": {"alpha": [0.1, 0.2]}},
    )
    found = [[c.settings[k] for k in ("alpha", "episodes", "total_steps")] for c in made.conditions]
    assert found == [[0.1, None, 1000], [0.2, None, 1000], [0.9, 7, None]]


def test_a_task_can_set_the_budget_and_an_algorithm_its_seeds():
    made = study(
        algorithms=["joint-q", {"name": "entropy-q", "episodes": 70, "seeds": [5, 3]}],
        tasks=[{"name": "Doorway-v0", "total_steps": 900}, "Corridor-v0"],
        seeds=1,
    )
    found = [(c.settings["total_steps"], c.seeds) for c in made.conditions]
    assert found == [(900, (0,)), (None, (5, 3)), (None, (0,)), (None, (5, 3))]


class Budgeted:
    def __init__(self, total_steps: int):
        self.total_steps = total_steps

    def train(self, env, seed, recorder): ...


def test_a_tasks_budget_serves_an_algorithm_that_has_no_default_for_it():
    made = study(
        algorithms=[{"name": f"{__name__}:Budgeted", "tasks": ["Doorway-v0"]}],
        tasks=["Corridor-v0", {"name": "Doorway-v0", "vary": {"total_steps": [900, 2e3]}}],
    )
    assert [c.settings for c in made.conditions] == [{"total_steps": 900}, {"total_steps": 2000}]


def test_an_algorithm_can_be_kept_to_some_tasks():
    made = study(
        tasks=["Yield-v0", {"name": "Doorway-v0", "label": "D", "vary": {"slip": [0, 0.1]}}],
        algorithms=[
            {"name": "joint-q", "tasks": ["D"]},
            {"name": "random", "tasks": ["Yield-v0", "D (slip=0.1)"]},
        ],
    )
    assert pairs(made) == [
        ("random", "Yield-v0"),
        ("joint-q", "D (slip=0)"),
        ("joint-q", "D (slip=0.1)"),
        ("random", "D (slip=0.1)"),
    ]


def test_none_is_a_word_only_where_none_is_not_a_value():
    (condition,) = study(
        algorithms=[{"name": f"{MODULE}:Wanderer", "trouble": "none", "pooling": "none"}],
        keywords={"collisions": "none", "max_cycles": "none", "view_radius": ["whole", 2]},
    ).conditions
    assert (condition.settings["trouble"], condition.settings["pooling"]) == (None, "none")
    task = condition.task
    assert (task.collisions, task.max_cycles, task.view_radius) == ("none", None, (None, 2))


def test_a_path_is_relative_to_the_study_file(tmp_path):
    (tmp_path / "hall.txt").write_text("A..a")
    (tmp_path / "s.toml").write_text('algorithms = ["random"]\ntasks = ["hall.txt"]\nseeds = [4]')
    assert pairs(load_study(tmp_path / "s.toml")) == [("random", "hall")]


def test_a_tilde_in_a_path_is_the_home_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "hall.txt").write_text("A..a")
    assert pairs(study(algorithms=["random"], tasks=["~/hall.txt"])) == [("random", "hall")]


def test_the_fingerprint_follows_what_decides_results_and_nothing_else():
    def first(**changes):
        return study(**changes).conditions[0].fingerprint

    same = [
        first(algorithms=[{"name": "joint-q", "label": "Q", "alpha": 0.3}]),
        first(tasks=[{"name": "Doorway-v0", "label": "D", "description": "new"}]),
        first(seeds=3, title="T", checkpoint_every=10),
    ]
    other = [first(settings={"alpha": 0.4}), first(keywords={"slip": 0.1}), first(eval_every=5)]
    assert set(same) == {first()}
    assert len({first(), *other}) == 4


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 3}, "unknown key 'seed'; did you mean 'seeds'?"),
        ({"seeds": 0}, "seeds must be at least 1"),
        ({"seeds": [1, 1]}, "seeds has 1 more than once"),
        ({"seeds": 10**12}, "seeds must be at most 200,000"),
        ({"seeds": 150_000}, "2 algorithms × 1 tasks × 150,000 seeds is too many"),
        ({"settings": {"vary": {k: list(range(99)) for k in "abcdefgh"}}}, "is too many"),
        ({"algorithms": "joint-q"}, "algorithms must be a list"),
        ({"algorithms": ["jointq"]}, "entry 1 (jointq): unknown algorithm 'jointq'; did you mean"),
        ({"algorithms": ["random", "random"]}, "entry 2 (random) on Doorway-v0: the label 'rand"),
        ({"algorithms": [{"label": "x"}]}, "algorithms, entry 1: `name` is missing"),
        ({"algorithms": ["no_such_module:X"]}, "cannot import the algorithm"),
        ({"algorithms": ["__main__:X"]}, "put the algorithm in a module"),
        ({"algorithms": [{"name": "random", "tasks": ["Dorway-v0"]}]}, "mean 'Doorway-v0'?"),
        ({"algorithms": [{"name": "random", "label": "a\nb"}]}, "label: must be one line"),
        ({"algorithms": [{"name": "random", "eval_every": 2}]}, "is the whole study's"),
        ({"algorithms": [{"name": "random", "seeds": 200_000}] * 2}, "is too many"),
        ({"algorithms": [{"name": "random", "vary": {"seeds": [1]}}]}, "take it out of vary"),
        ({"tasks": [{"name": "Doorway-v0", "total_steps": 0}]}, "1 (Doorway-v0): total_steps must"),
        ({"tasks": [{"name": "Doorway-v0", "episodes": 5}]}, "a task's budget is total_steps"),
        ({"settings": {"alhpa": 0.1}}, "unknown setting 'alhpa'; did you mean 'alpha'?"),
        ({"settings": {"alpha": [0.1, 0.2]}}, "write vary = {alpha = [0.1, 0.2]}"),
        ({"settings": {"vary": {"alpha": [0.1, 7]}}}, "alpha: should be less than or equal to 1"),
        ({"settings": {"vary": {"alpha": 0.1}}}, "[settings]: vary.alpha must be a list"),
        ({"settings": {"alpha": 0.1, "vary": {"alpha": [0.2]}}}, "both given and varied"),
        ({"settings": {"slip": 0.1}}, "slip is a keyword of the task; put it under [keywords]"),
        ({"keywords": {"eval_every": 2}}, "[keywords]: eval_every does not belong here"),
        ({"keywords": {"view_radius": 1}}, "entry 1 (joint-q) on Doorway-v0: a tabular learner"),
        ({"keywords": {"slip": [0, 0.1]}}, "write vary = {slip = [0, 0.1]}"),
        ({"tasks": ["Dorway-v0"]}, "tasks, entry 1 (Dorway-v0): unknown task"),
        ({"tasks": ["~draft.toml"]}, "~draft.toml: No such file"),
        ({"tasks": ["nowhere.toml"]}, "nowhere.toml: No such file"),
        ({"tasks": ["Yield-v0", "Yield-v0"]}, "the label 'Yield-v0' is used twice"),
        ({"eval_all_phases": True}, "eval_all_phases needs eval_every"),
    ],
)
def test_a_mistake_is_named_with_its_place(changes, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        study(**changes)


def test_several_mistakes_are_reported_together():
    with pytest.raises(ValueError, match=r"(?s)3 mistakes.*'Dorway-v0'.*'jointq'.*gamma"):
        study(tasks=["Dorway-v0"], algorithms=["jointq", {"name": "entropy-q", "gamma": 2}])


WORDS = st.sampled_from(
    [
        *("title", "algorithms", "tasks", "seeds", "settings", "keywords", "eval_every", "vary"),
        *("name", "label", "alpha", "episodes", "total_steps", "coarsen", "view_radius", "phase"),
        *("changes", "change_at", "dtype", "none", "whole", "joint-q", "random", "Yield-v0"),
    ]
) | st.text(st.characters(exclude_characters=":/\\"), max_size=4)
VALUES = st.recursive(
    WORDS | st.integers() | st.integers(0, 3) | st.floats() | st.booleans() | st.dates(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=300)
@given(st.sampled_from(["top", "settings", "keywords", "algorithms", "tasks"]), WORDS, VALUES)
def test_nothing_but_a_value_error_escapes(where, key, value):
    changes = {
        "top": {key: value},
        "settings": {"settings": {key: value}},
        "keywords": {"keywords": {key: value}},
        "algorithms": {"algorithms": [{"name": "joint-q", key: value}]},
        "tasks": {"tasks": [{"name": "Yield-v0", key: value}]},
    }[where]
    with contextlib.suppress(ValueError):
        assert study(**changes).conditions
