import io
import sys
import traceback
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import hetero_mazes as hm
from hetero_mazes.commands import parse_settings, run_command
from hetero_mazes.validation import located

OUR_VERBS = """
def plain() -> None:
    algorithm()

def reworded() -> None:
    with located("study.toml"):
        algorithm()
"""


def run_ours(source, verb="plain", **names):
    """Run a verb whose code counts as ours."""
    names |= {"__name__": "baselines.verbs", "located": located}
    exec(source, names)
    run_command("x", {verb: names[verb]}, [verb])


def raising(error):
    def algorithm():
        raise error

    return algorithm


def test_an_interrupt_has_no_traceback(capsys):
    with pytest.raises(SystemExit, match=r"^130$"):
        run_ours(OUR_VERBS, algorithm=raising(KeyboardInterrupt()))
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("verb", ["plain", "reworded"])
@pytest.mark.parametrize(
    ("algorithm", "kind"),
    [
        *((raising(kind()), kind) for kind in (ValueError, OSError, ImportError, BrokenPipeError)),
        (lambda: np.stack([]), ValueError),
        (lambda: Image.open("absent.png"), OSError),
        (lambda: __import__("absent_module"), ImportError),
    ],
)
def test_a_bug_in_a_users_code_shows_where_it_is(verb, algorithm, kind):
    with pytest.raises(kind) as caught:
        run_ours(OUR_VERBS, verb, algorithm=algorithm)
    assert f"in {algorithm.__name__}\n" in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("line", "kind"),
    [("np.zeros(2) + np.zeros(3)", ValueError), ("np.stack([])", ValueError), ("{}[0]", KeyError)],
)
def test_a_bug_of_ours_keeps_its_traceback(line, kind):
    with pytest.raises(kind):
        run_ours(f"def plain() -> None: {line}", np=np)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("raise ImportError('get x[deep]')", "get x[deep]"),
        ("raise ValueError('2 mistakes\\n  in \\x1b[2J')", "2 mistakes\n  in \\x1b[2J"),
        ("Path('a\\n\\x9b.txt').read_text()", "a \\x9b.txt: "),
        ("Image.open('absent.png')", "absent.png: No such file"),
        ("algorithm()", "unknown task 'Yeld-v0'"),
    ],
)
def test_our_own_refusal_is_short_and_cannot_steer_the_terminal(capsys, line, message):
    names = {"Path": Path, "Image": Image, "algorithm": lambda: hm.get_task("Yeld-v0")}
    with pytest.raises(SystemExit, match=r"^2$"):
        run_ours(f"def plain() -> None: {line}", **names)
    assert message in capsys.readouterr().err


def test_a_character_that_the_output_lacks_is_substituted(monkeypatch):
    def say() -> None:
        print("迷路 1–2 é", end="")

    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp932"))
    run_command("x", {"say": say}, ["say"])
    assert sys.stdout.buffer.getvalue().decode("cp932") == "迷路 1-2 \\xe9"


@pytest.mark.parametrize(
    ("setting", "keywords"),
    [
        ("coarsen=[1,2]", {"coarsen": [1, 2]}),
        ("coarsen=1,2", {"coarsen": [1, 2]}),
        ("collisions=none", {"collisions": "none"}),
        ("can-stop=false", {"can_stop": False}),
        ("can_stop=False", {"can_stop": False}),
        ("max_cycles=None", {"max_cycles": None}),
        ("view_radius=[2, whole]", {"view_radius": [2, None]}),
        ('description="a=b, whole"', {"description": "a=b, whole"}),
    ],
)
def test_settings_are_toml_with_bare_words(setting, keywords):
    assert parse_settings([setting]) == keywords


def test_a_count_may_be_a_round_number():
    def count(steps: int):
        given.append(steps)

    given = []
    run_command("x", {"count": count}, ["count", "--steps", "1e10"])
    assert given == [10**10]
