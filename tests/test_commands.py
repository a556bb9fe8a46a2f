import pytest

from hetero_mazes.commands import parse_settings, run_command


def raising(error):
    def verb() -> None:
        raise error

    return {"fail": verb, "other": verb}


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [(KeyboardInterrupt(), 130, ""), (ImportError("get x[deep]"), 2, "x: error: get x[deep]\n")],
)
def test_an_interrupt_or_a_missing_extra_has_no_traceback(capsys, error, status, message):
    with pytest.raises(SystemExit, match=f"^{status}$"):
        run_command("x", raising(error), ["fail"])
    assert capsys.readouterr().err == message


def test_a_bug_keeps_its_traceback():
    with pytest.raises(ZeroDivisionError):
        run_command("x", raising(ZeroDivisionError()), ["fail"])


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
