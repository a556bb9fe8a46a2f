import io
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from pandas.testing import assert_frame_equal

import baselines
import hetero_mazes as hm
from baselines.experiments.results import load_results
from hetero_mazes import extras
from tests.baselines.experiments.troublemakers import all_gone, eventually, stalled

posix_only = pytest.mark.skipif(os.name != "posix", reason="signals a process group")


@pytest.fixture
def launch():
    """Start the command as a terminal would, in a process group of its own."""
    started = []

    def start(line):
        words = [sys.executable, "-m", "baselines", *line.split()]
        started.append(
            subprocess.Popen(
                words,
                stderr=subprocess.PIPE,
                text=True,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        )
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def test_help_imports_no_extra():
    code = "import sys, baselines.cli; print({'pandas', 'torch', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_an_algorithms_settings_are_flags_with_their_help(command):
    assert "The learning rate." in command("train joint-q --help")[1]
    assert "How many to wander through." in command("train mine:Wanderer --help")[1]


def test_train_is_the_same_as_from_python_and_ends_beside_the_optimum(command):
    status, out, _ = command(
        "train joint-q --task hall.txt --set slip=0.1 coarsen=[1,2] --seed 3 --out run "
        "--total-steps 2e3 --alpha 0.5 --eval-every 10"
    )
    task = hm.get_task("hall.txt", slip=0.1, coarsen=(1, 2))
    alone = baselines.train("joint-q", task, seed=3, total_steps=2000, alpha=0.5, eval_every=10)
    assert status == 0
    assert f"optimum: {hm.expected_makespan(task):.2f} steps on average" in out
    assert_frame_equal(baselines.load("run").episodes, alone.episodes)
    assert_frame_equal(baselines.load("run").evaluations, alone.evaluations)
    assert command("train joint-q --task hall.txt --set coarsen=1,2 --init run --out on")[0] == 0
    assert baselines.load("on").options["has_init"]


def test_without_out_each_run_gets_a_fresh_folder(command):
    for flags in ("--episodes 1", "--episodes 0", "--episodes 2"):
        command(f"train random --task hall.txt {flags}")
    assert [len(baselines.load(f).episodes) for f in sorted(Path("runs").iterdir())] == [1, 2]


def test_a_plain_class_gets_flags_too(command):
    Path("plain.py").write_text(
        "from baselines.reference import Random\n"
        "class Bare:\n"
        "    n = 1\n"
        "    def train(self, *given): return Random(episodes=self.n).train(*given)\n"
        "class Counted(Bare):\n"
        "    def __init__(self, n=2, unused=0.5): self.n = n\n"
    )
    assert command("train plain:Bare --task hall.txt")[0] == 0
    assert command("train plain:Counted --task hall.txt --n 3 --out run")[0] == 0
    assert baselines.load("run").settings == {"n": 3}


def test_evaluate_plays_the_phase_that_is_asked_for(command):
    _, _, errors = command("train planner --task Yield-v0 --episodes 1 --out run")
    assert "warning: the run ended before the change" in errors
    for phase in (0, 1):
        best = hm.solve("Yield-v0", phase=phase).makespan
        out = command(f"evaluate run --phase {phase} --episodes 3")[1]
        assert f"phase {phase}: 3 of 3 solved, in {best}.0 steps" in out
        assert f"optimum: {best} steps" in out
    assert (
        "sampled: 0 of 32"
        in command("evaluate run --task hall.txt --set max_cycles=1 --no-greedy")[1]
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train jointq --alpha 0.1", "did you mean 'joint-q'?"),
        ("train joint-q --alpha 3", "alpha: should be less than or equal to 1"),
        ("train joint-q --task Dorway-v0", "did you mean 'Doorway-v0'?"),
        ("evaluate nowhere", "nowhere holds no run"),
        ("resume nowhere", "nowhere holds no run"),
        ("sweep nowhere.toml", "nowhere.toml: No such file"),
        ("sweep hall.txt", "hall.txt, line 1: "),
    ],
)
def test_a_mistake_is_one_line_and_status_2(command, line, message):
    status, _, errors = command(line)
    assert (status, errors.count("\n")) == (2, 1)
    assert message in errors


def test_a_missing_extra_is_one_line(command, monkeypatch):
    extras.require_extra.cache_clear()
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    for line in ("train joint-q", "evaluate x", "resume x", "sweep x", "reproduce doorway"):
        status, _, errors = command(line)
        assert (status, errors.count("\n")) == (2, 1)
        assert 'pip install ".[baselines]"' in errors


@posix_only
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_stopped_run_resumes_to_the_same_episodes(command, launch, name):
    process = launch(
        "train entropy-q --task Doorway-v0 --set slip=0.1 --total-steps 1e6 "
        "--checkpoint-every 2000 --out run"
    )
    eventually(Path("run/checkpoint/rows-3.safetensors").exists)
    process.send_signal(getattr(signal, name))
    errors = process.communicate()[1]
    assert process.returncode == (130 if name == "SIGINT" else -signal.SIGKILL)
    assert "Traceback" not in errors
    assert not Path("run/episodes.csv").exists()
    assert command("resume run")[0] == 0
    whole = baselines.train("entropy-q", hm.get_task("Doorway-v0", slip=0.1), total_steps=1e6)
    assert_frame_equal(baselines.load("run").episodes, whole.episodes)


@posix_only
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_stopped_sweep_leaves_no_process_and_goes_on_from_checkpoints(command, launch, name):
    Path("gate").mkdir()
    Path("s.toml").write_text(
        'algorithms = [{name = "mine:Staller", gate = "gate", has_child = true}]\n'
        'tasks = ["hall.txt"]\nseeds = 2\ncheckpoint_every = 500'
    )
    process = launch("sweep s.toml --out out --jobs 1")
    stalled(Path("gate"), count=2)
    family = psutil.Process(process.pid).children(recursive=True)
    if name == "SIGINT":
        os.killpg(process.pid, signal.SIGINT)
    else:
        process.kill()
    eventually(lambda: all_gone(family), seconds=30)
    assert [m.reason for m in load_results("out").missing] == ["unfinished", "not begun"]
    if name == "SIGINT":
        assert process.wait() == 130
        shutil.rmtree("gate")
        assert "2 new" in command("sweep s.toml --out out --jobs 1")[1]
        run = load_results("out").runs[0]
        assert run.logs["starts"]["resumed"].tolist() == [0, 1]
        whole = baselines.train("joint-q", "hall.txt", total_steps=3000)
        assert_frame_equal(run.episodes, whole.episodes)


def test_a_failed_run_gives_status_1_and_the_rest_are_kept(command):
    Path("s.toml").write_text(
        'algorithms = [{name = "mine:Wanderer", trouble = "raise"}]\n'
        'tasks = ["hall.txt"]\nseeds = 3'
    )
    status, out, errors = command("sweep s.toml --jobs 1")
    assert status == 1
    assert "2 new, 0 already there, 1 failed" in out
    assert "mine:Wanderer on hall, seed 1: RuntimeError: the gradients exploded" in errors
    assert len(load_results("runs/s").runs) == 2


def test_reproduce_is_a_sweep_and_a_report(command):
    status, out, _ = command("reproduce doorway --seeds 2 --jobs 1")
    assert status == 0
    assert "the paper's" in out
    assert {run.seed for run in load_results("runs/doorway").runs} == {0, 1}
    assert "entropy-q" in Path("runs/doorway/report.html").read_text(encoding="utf-8")


def test_report_takes_a_single_run(command):
    command("train random --task hall.txt --episodes 5 --label Drifter --out run")
    assert command("report run --out page")[:2] == (0, f"wrote {Path('page/report.html')}\n")
    assert "Drifter" in Path("page/report.html").read_text(encoding="utf-8")


def test_train_prints_its_whole_budget_and_its_tests(command):
    Path("other.txt").write_text(".A.b\n.B.a")
    line = "train a3c --task hall.txt --set max_cycles=3 --total-steps 70 --test-tasks other.txt"
    lines = command(line)[1].splitlines()
    assert "32 episodes, 96 steps" in lines[0]
    assert re.match(r"test on hall, \w+: 0 of 32 solved; \d+% of agents arrived", lines[1])
    assert (lines[2], lines[3][:13], lines[4]) == (
        "optimum: 4 steps",
        "test on other",
        "optimum: 3 steps",
    )


def test_escape_codes_in_a_label_do_not_reach_the_terminal(command):
    for line in ("train random --task hall.txt --label a\x1b[2Jb --out run", "evaluate run"):
        _, out, errors = command(line)
        assert "a\\x1b[2Jb" in out
        assert "\x1b[2J" not in out + errors


def test_a_report_is_written_whatever_the_terminals_encoding(command, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp932"))
    assert command("reproduce doorway --seeds 1 --jobs 1")[0] == 0
    assert Path("runs/doorway/report.html").exists()


def test_a_report_replaces_only_its_own_unchanged_files(command):
    command("train random --task hall.txt --episodes 5 --out run")
    Path("paper").mkdir()
    Path("paper/table.tex").write_text("mine")
    status, _, errors = command("report run --out paper")
    assert (status, [*Path("paper").iterdir()]) == (2, [Path("paper/table.tex")])
    assert "table.tex" in errors
    assert command("report run --out paper --force")[0] == 0
    command("train planner --task hall.txt --episodes 5 --out other")
    assert command("report other --out paper")[0] == 0
    Path("paper/table.md").write_text("edited")
    assert command("report run --out paper")[0] == 2
    assert Path("paper/table.md").read_text() == "edited"
    assert "planner" in Path("paper/table.csv").read_text()
