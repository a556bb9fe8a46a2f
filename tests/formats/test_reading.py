import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

import hetero_mazes as hm
from hetero_mazes.commands import parse_settings
from hetero_mazes.formats.reading import parse_toml, read_file
from hetero_mazes.task import KEYWORDS


@pytest.mark.parametrize(("encoding", "line"), [("utf-16", 1), ("utf-16-le", 1), ("cp1252", 2)])
def test_another_encoding_is_refused_at_its_first_sign(encoding, line, tmp_path):
    (tmp_path / "t.toml").write_text('map = "Aa"\nname = "café"', encoding)
    with pytest.raises(ValueError, match=f"t.toml, line {line}: this is not UTF-8"):
        hm.get_task(tmp_path / "t.toml")


@pytest.mark.parametrize("typed", [r'"mazes\two.txt"', r'"mazes\new.txt"', r"'mazes\old.txt'"])
def test_a_windows_path_that_parses_but_finds_nothing_is_explained(typed, tmp_path):
    with pytest.raises(FileNotFoundError, match="write paths with /"):
        read_file(tmp_path / parse_toml(f"path = {typed}")["path"])


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("name = “hall”", "straight quotes"),
        (r'tasks = ["C:\Users\hall.txt"]', "write paths with /"),
        ("slip =\u00a00.1", r"'slip =\xa00.1'; retype"),
        ("can_stop = True  # “no”", "lower case"),
        ("view_radius = None", '"whole"'),
        ("coarsen = (1, 2)", "square brackets"),
        ("pool = [{starts = [[0, 0]],", "one line"),
        ("slip: 0.1", "key = value"),
        ("slip = 0,1", "numbers like 0.5"),
        ("at = 1.000.000", "50_000"),
        ("collisions = block", "in quotes"),
        ('map = "A.', "triple quotes"),
        ("seeds = 3", "each key once"),
    ],
)
def test_a_slip_in_toml_gets_its_line_and_the_way_out(line, advice):
    with pytest.raises(ValueError, match=f"^line 3: .*{re.escape(advice)}"):
        parse_toml(f"seeds = 2\r\n\r\n{line}\r\n")


@given(st.sampled_from([".txt", ".toml"]), st.binary(max_size=6), st.binary(max_size=6))
def test_any_bytes_are_a_task_or_a_value_error(tmp_path_factory, ending, before, after):
    path = tmp_path_factory.getbasetemp() / f"any{ending}"
    path.write_bytes(before + (b"A.a" if ending == ".txt" else b'map = "A.a"') + after)
    with suppress(ValueError):
        assert hm.get_task(path).num_agents >= 1


@given(st.sampled_from([*KEYWORDS, "change_at"]), st.text("019.,-e[](){}=\"' \nNone", max_size=8))
def test_any_value_on_the_command_line_is_a_keyword_or_a_value_error(keyword, value):
    with suppress(ValueError):
        assert hm.get_task(**parse_settings([f"{keyword}={value}"])).num_agents == 2
