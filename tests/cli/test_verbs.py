import re
from pathlib import Path

import pytest
from PIL import Image, ImageChops

import hetero_mazes as hm
from hetero_mazes.cli import main
from tests.full_disk import full_disk
from tests.stage import started, step

ACTIONS = ["up", "down", "left", "right", "stop"]
WRITERS = [
    ("show Yield-v0 --out out.png", "--phase 1"),
    ("solve Yield-v0 --out out.gif", "--phase 1"),
    ("analyze Doorway-v0 --out out.png", "--delay 1"),
    ("generate rooms --count 20 --out out.toml", "--seed 1"),
]


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    Path("corridor.txt").write_text("bA.Ba")
    Path("ragged.txt").write_text("A..\na.")
    Path("pool.toml").write_text(hm.get_task([hm.Maze.from_text("A.a")] * 5).to_toml())
    Path("tiny.map").write_text("type octile\nheight 2\nwidth 3\nmap\n..@\n...\n")
    Path("tiny.scen").write_text("version 1\n0\ttiny.map\t3\t2\t0\t0\t2\t1\t3\n")

    def run(line):
        main(line.split())
        return capsys.readouterr().out

    return run


def test_list_has_a_line_for_each_task(run):
    rows = {line.split()[0]: line for line in run("list").splitlines()[1:]}
    assert list(rows) == hm.task_names()
    assert rows["Yield-v0"].split()[1:4] == ["6x10", "2", "2"]
    assert rows["Yield-v0"].endswith(hm.get_task("Yield-v0").description)


def test_show_prints_every_phase_and_the_rules_as_set(run):
    text = run("show Yield-v0 --set slip=0.1 collisions=none --set change_at=5000")
    assert "slip=0.1 collisions=none" in text
    assert "* . . . . . # . A ." in text.partition("phase 1, from step 5,000")[0]
    assert "B . A . . # # # # ." in text.partition("phase 1, from step 5,000")[2]
    assert "\x1b" not in text


def test_show_picks_a_phase_and_views(run):
    assert run("show Yield-v0 --views").count(" sees") == 4
    text = run("show Yield-v0 --phase 1 --views-of b --set view_radius=[whole,1]")
    assert re.findall(r"What (\w) sees", text) == ["B"]
    assert "2x2 blocks, radius 1" in text
    assert "phase 0" not in text


def test_show_samples_a_pool(run):
    assert re.findall(r"maze (\d) of a pool of 5", run("show pool.toml")) == ["0", "1", "2"]


def test_show_draws_all_phases_in_one_picture(run):
    run("show Yield-v0 --out both.png")
    run("show Yield-v0 --out one.png --phase 1")
    with Image.open("both.png") as both, Image.open("one.png") as one:
        assert both.crop((0, one.height, *both.size)).tobytes() == one.tobytes()


def test_a_task_s_own_text_stays_text(run):
    Path("odd.toml").write_text('map = "A.a"\ndescription = "[/red] :smile: \\u001b[2J"')
    text = run("show odd.toml")
    assert "[/red] :smile:" in text
    assert "\x1b" not in text


@pytest.mark.parametrize("line", [line for line, _ in WRITERS])
def test_a_path_cannot_steer_the_terminal(run, line):
    assert "wrote \\x9b2J." in run(line.replace("out.", "\x9b2J."))


@pytest.mark.parametrize(
    ("arguments", "keywords"),
    [("Doorway-v0", {}), ("Yield-v0 --phase 1", {"phase": 1})],
)
def test_the_printed_moves_finish_in_the_printed_optimum(run, arguments, keywords):
    task, text = hm.get_task(arguments.split()[0], **keywords), run(f"solve {arguments}")
    optimum = hm.solve(task).makespan
    assert f"lower bound: {hm.lower_bound(task)} steps\noptimum: {optimum} steps" in text
    routes = []
    for moves in re.findall(r"^[AB] +\d+ steps +(.*)", text, re.MULTILINE):
        runs = re.findall(r"(\w+)(?: \(blocked\))?(?: x(\d+))?(?:, |$)", moves)
        route = [ACTIONS.index(word) for word, times in runs for _ in range(int(times or 1))]
        routes.append(route + [0] * (optimum - len(route)))
    env = started(task)
    ended = [all(step(env, *actions)[2].values()) for actions in zip(*routes, strict=True)]
    assert ended == [False] * (optimum - 1) + [True]


def test_solve_animates_the_whole_plan_whatever_the_slip_and_limit(run):
    text = run("solve corridor.txt --out plan.gif --set collisions=none slip=1 max_cycles=2")
    assert "A  3 steps  right x3\nB  3 steps  left x3" in text
    assert "no episode can finish within max_cycles=2" in text
    with Image.open("plan.gif") as gif:
        assert gif.n_frames == 4


def test_a_movingai_pair_is_a_task(run):
    assert "optimum: 3 steps" in run("solve tiny.map --scen tiny.scen --agents 1")


def test_an_instance_that_only_freeze_makes_unsolvable_says_so(run, capsys):
    Path("t.map").write_text("type octile\nheight 2\nwidth 3\nmap\n...\n@.@\n")
    Path("t.scen").write_text("version 1\n0 t.map 3 2 1 0 1 0 0\n0 t.map 3 2 0 0 2 0 2\n")
    instance = "t.map --scen t.scen --agents 2"
    with pytest.raises(SystemExit):
        run(f"solve {instance}")
    advice = re.search("--set .*", capsys.readouterr().err).group()
    assert advice in run(f"analyze {instance}")
    assert "optimum: 2 steps" in run(f"solve {instance} {advice}")


def test_generate_prints_the_maze_that_python_gives(run):
    text = run("generate rooms --size 7x11 --agents 3 --seed 5 --shared-goals")
    assert hm.Maze.from_text(text) == hm.generate("rooms", (7, 11), 3, 5, shared_goals=True)
    many = hm.Task.from_toml(run("generate random --size 16 --agents 27"))
    assert many.mazes == (hm.generate("random", 16, 27),)


def test_generate_writes_a_maze_or_a_pool_with_its_rules(run):
    run("generate yield --out one.txt")
    run("generate doorway --seed 4 --count 3 --out three.toml --set slip=0.1")
    assert hm.load_maze("one.txt") == hm.generate("yield")
    pool = [hm.generate("doorway", seed=seed) for seed in (4, 5, 6)]
    assert hm.get_task("three.toml") == hm.get_task(pool, slip=0.1)


def test_analyze_reports_every_phase(run):
    before, _, after = run("analyze Yield-v0 --teammates").partition("phase 1, from step")
    assert "optimum: 14 steps\nselfish: 18 steps\nprice of selfishness: 4 steps" in before
    assert "block (0,2): left at (0,5), down at (0,4)\n" in before
    assert "price of selfishness: 2 steps" in after
    assert "  A  (1,3)\n  B  (3,3)\n" in run("analyze Doorway-v0")
    assert "(2,3)" in run("analyze Doorway-v0 --delay 1")


def test_analyze_goes_on_where_one_analysis_has_no_answer(run):
    text = run("analyze corridor.txt")
    assert "optimum: none" in text
    assert "  A  (0,1)\n  B  (0,3)\n" in text
    text = run("analyze Yield-v0 --phase 0 --budget 100")
    assert re.findall("^(.*): unknown", text, re.M) == [
        "optimum",
        "interference states",
        "aliasing",
    ]


def test_analyze_gives_a_pool_a_row_for_each_maze(run):
    rows = [line.split() for line in run("analyze pool.toml").splitlines()[4:]]
    assert rows == [[str(maze), "2", "2", "0", "0", "-"] for maze in range(5)]


def test_analyze_tints_just_the_interference_states(run):
    run("analyze Doorway-v0 --out states.png --cell-size 40")
    run("analyze Doorway-v0 --out none.png --cell-size 40 --set collisions=none")
    with Image.open("states.png") as states, Image.open("none.png") as none:
        left, top, right, bottom = ImageChops.difference(states, none).getbbox()
        assert (right - left, bottom - top) == (40, 3 * 40)


def test_analyze_draws_aliasing_under_the_interference(run):
    run("analyze Yield-v0 --phase 0 --out coarse.png")
    run("analyze Yield-v0 --phase 0 --out fine.png --set coarsen=1")
    with Image.open("coarse.png") as coarse, Image.open("fine.png") as fine:
        assert ImageChops.difference(coarse, fine).getbbox()[1] > fine.height // 2


@pytest.mark.parametrize(("line", "variation"), WRITERS)
def test_a_verb_replaces_its_own_file_but_an_edited_one_only_by_force(run, capsys, line, variation):
    out = Path(line.split()[-1])
    run(line)
    first = out.read_bytes()
    run(f"{line} {variation}")
    assert out.read_bytes() != first
    out.write_bytes(b"edited")
    with pytest.raises(SystemExit, match=r"^2$"):
        run(line)
    assert re.search(f"will not replace {out}.*--force", capsys.readouterr().err)
    assert out.read_bytes() == b"edited"
    run(f"{line} --force")
    assert out.read_bytes() == first


@pytest.mark.parametrize(("line", "variation"), WRITERS)
def test_a_full_disk_leaves_the_old_file_or_none(run, capsys, line, variation):
    out = Path(line.split()[-1])
    run(line)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for target in (out, out.with_stem("new")):
        with full_disk(after=500), pytest.raises(SystemExit, match=r"^2$"):
            run(f"{line.replace(out.name, target.name)} {variation}")
        assert capsys.readouterr().err == f"hetero-mazes: error: {target}: File too large\n"
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("show Dorway-v0", "did you mean 'Doorway-v0'"),
        ("show [/red].toml", "[/red].toml: No such file"),
        ("show ragged.txt", "line 2"),
        ("show tiny.map --agents 1", "--scen FILE.scen"),
        ("show Yield-v0 --set slpi=1", "did you mean 'slip'"),
        ("show Yield-v0 --set task=1", "unknown keyword 'task'"),
        ("show Yield-v0 --set slip", "KEYWORD=VALUE"),
        ("show Yield-v0 --set slip=lots", "must be a number"),
        ("show Yield-v0 --views-of Z", "unknown agent 'Z'"),
        ("show Yield-v0 --out corridor.txt", "must be a .png"),
        ("solve Yield-v0 --out nowhere/plan.gif", "no folder 'nowhere'"),
        ("solve Yield-v0 --phase 2", "the last one is 1"),
        ("solve Doorway-v0 --budget 10", "budget"),
        ("solve pool.toml", "pool of 5"),
        ("analyze Yield-v0 --delay -1", "--delay must be at least 0"),
        ("analyze Yield-v0 --out a.gif", "must be a .png"),
        ("analyze Yield-v0 --out a.png --budget 1", "nothing to draw"),
        ("generate romos", "did you mean 'rooms'"),
        ("generate rooms --size big", "such as 16 or 8x12"),
        ("generate rooms --size 3 --agents 9", "larger size or fewer agents"),
        ("generate rooms --count 2 --out two.txt", "use .toml"),
        ("generate rooms --out corridor.txt", "pass --force"),
        ("generate rooms --size 512 --count 300", "lower --count"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(run, capsys, line, cause):
    with pytest.raises(SystemExit, match=r"^2$"):
        run(line)
    (message,) = capsys.readouterr().err.splitlines()
    assert message.startswith("hetero-mazes: error: ")
    assert cause in message
