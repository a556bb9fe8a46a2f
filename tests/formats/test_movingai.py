import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hetero_mazes as hm
from hetero_mazes.formats.movingai import parse_map, parse_routes
from tests.stage import step

PUBLISHED_MAPS = sorted(Path(os.environ.get("MOVINGAI_DIR", "none")).glob("*.map"))

MAP = "type octile\nheight 2\nwidth 5\nmap\n.GS..\n@OTW.\n"
SCEN = "version 1\n0\tmy map.map\t5\t2\t0\t0\t4\t1\t5.0\n0\tmy map.map\t5\t2\t3\t0\t1\t0\t2\n"


def load(folder, map_text=MAP, scen_text=SCEN, agents=2):
    (folder / "m.map").write_bytes(map_text.encode())
    (folder / "m.scen").write_bytes(scen_text.encode())
    return hm.load_movingai(folder / "m.map", folder / "m.scen", agents)


def test_x_is_the_column_and_only_three_terrains_are_free(tmp_path):
    assert load(tmp_path).to_text() == "Ab.B.\n####a"
    assert load(tmp_path, agents=1).num_agents == 1


@pytest.mark.parametrize("name", ["m.map", "maps/dao/m.map", "maps\\M.map"])
def test_rows_for_other_maps_are_left_out(tmp_path, name):
    header, first, second = SCEN.replace("my map.map", name).splitlines()
    alike, larger = "0\tb.map\t5\t2\t2\t0\t4\t0\t2", "0\tc.map\t9\t9\t8\t8\t7\t7\t2"
    mixed = "\n".join([header, alike, first, larger, second])
    assert load(tmp_path, scen_text=mixed) == load(tmp_path)
    with pytest.raises(ValueError, match="only 2 rows for this map"):
        load(tmp_path, scen_text=mixed, agents=3)


def test_how_the_files_were_saved_does_not_matter(tmp_path):
    saved = (
        "\ufeff" + text.replace("\n", " \r\n\r\n ").replace("\t", "  ") for text in (MAP, SCEN)
    )
    assert load(tmp_path, *saved) == load(tmp_path)
    assert load(tmp_path, scen_text=SCEN.replace("5.0", "5,0")) == load(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"map_text": MAP.replace("W", "?")}, r"m.map, line 6: unknown terrain '\?' in column 4"),
        ({"map_text": MAP.replace("height 2", "height 3")}, "2 rows, but the header's height is 3"),
        ({"map_text": MAP + "....."}, "line 7: more rows"),
        ({"map_text": MAP.replace("width 5", "width 4")}, "line 5: 5 cells"),
        ({"map_text": MAP.replace("width 5", "width 99999")}, "line 3: width must be at most"),
        ({"map_text": SCEN}, "line 1: expected `type`"),
        ({"scen_text": SCEN.replace("5\t2", "2\t5")}, "m.scen, line 2: .* 2 wide and 5 high"),
        ({"scen_text": SCEN.replace("\t5.0", "")}, "line 2: expected bucket"),
        ({"scen_text": SCEN.replace("4\t1", "3\t1")}, "line 2: goal 0 .* on a wall"),
        ({"scen_text": SCEN.replace("3\t0\t1", "0\t0\t1")}, "line 3: starts 0 and 1 are both"),
        ({"map_text": MAP.replace(".GS..", ".G@..")}, "m.scen, line 2: goal 0 .* unreachable"),
        ({"map_text": "width 4\n" + MAP}, "line 4: the width is given twice"),
        ({"scen_text": SCEN.replace("my", "a", 1)}, "for 2 maps, .* and none for 'm.map'"),
        ({"agents": 3}, "only 2 rows"),
        ({"agents": 5000}, "at most 4,096"),
    ],
)
def test_a_bad_pair_names_its_place(arguments, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        load(tmp_path, **arguments)


@given(st.integers(0, 70), st.integers(0, 4), st.text("0123-\t\n .@x²", max_size=4), st.booleans())
def test_any_edit_gives_a_maze_or_a_value_error(at, cut, inserted, edits_map):
    texts = [MAP, SCEN]
    text = texts[not edits_map]
    texts[not edits_map] = text[:at] + inserted + text[at + cut :]
    with suppress(ValueError):
        assert parse_routes(texts[1], parse_map(texts[0]), 2, "m.map").num_agents == 2


@pytest.mark.parametrize("path", PUBLISHED_MAPS, ids=lambda p: p.stem)
def test_real_benchmarks_load_and_step_with_100_agents(path):
    maze = hm.load_movingai(path, path.with_name(f"{path.stem}-random-1.scen"), 100)
    env, rng = hm.parallel_env(maze), np.random.default_rng(0)
    env.reset(seed=0)
    for actions in rng.integers(5, size=(20, 100)):
        step(env, *actions)
    assert len(np.unique(env.positions, axis=0)) == 100
    assert not maze.walls[tuple(env.positions.T)].any()
    assert (env.positions != maze.starts).any()
