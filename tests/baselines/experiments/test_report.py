import csv
import json
import sys
from html.parser import HTMLParser

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from PIL import Image

import baselines
import hetero_mazes as hm
from baselines import Run
from baselines.experiments.measuring.curves import STEPS
from baselines.experiments.measuring.groups import group_runs
from baselines.experiments.reporting import figures, tables
from baselines.experiments.reporting.formatting import in_words
from baselines.experiments.reporting.learning_curves import learning_figure
from baselines.experiments.reporting.page import Section
from baselines.experiments.results import Missing, Results

LABELS = ["<script>alert(1)</script>", r"_$\nocommand{$ & 5% #1", "=1+1|*b* [a](b)", "../../up"]
CHANGING = hm.get_task("Yield-v0", change_at=100)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.texts = set(), [], []
        self.feed(html)
        self.text = " ".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


def read(path):
    return Page(path.read_text(encoding="utf-8"))


def imported(steps, seed=0, task=CHANGING):
    return Run.from_episodes({"steps": [steps] * 12, "success": True}, task, seed=seed)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    task = CHANGING.replace(name=r"_$\bad$ <i>/..")
    runs = [baselines.train("planner", task, episodes=12, label=label) for label in LABELS]
    results = Results("<b>title", runs, [Missing("lost", "maze", s, "<u>boom") for s in (3, 4)])
    out = tmp_path_factory.mktemp("report") / "out"
    assert baselines.report(results, out, [Section("Extra", ["more"])]) == out / "report.html"
    return out


def test_the_page_holds_all_that_it_shows(out):
    page = read(out / "report.html")
    kinds = [source.partition(";")[0] for source in page.sources if not source.startswith("#")]
    assert kinds == ["data:image/png"] + ["data:image/gif"] * len(LABELS)
    assert {"Extra", "lost", "3, 4", "2 missing or failed"} <= set(page.texts)


def test_figures_are_saved_under_safe_names(out):
    assert list(out.parent.iterdir()) == [out]
    saved = sorted((out / "figures").iterdir(), key=lambda path: path.suffix)
    assert [path.suffix for path in saved] == [".gif"] * len(LABELS) + [".pdf", ".png"]
    assert all(path.stem.replace("-", "").isalnum() for path in saved)
    with Image.open(saved[0]) as gif:
        assert gif.n_frames == 12 + 1


def test_labels_stay_text_in_the_page(out):
    page = read(out / "report.html")
    assert not page.tags & {"script", "b", "i", "u"}
    assert {*LABELS, "<b>title", "<u>boom"} <= set(page.texts)


def test_labels_stay_text_in_markdown(out):
    page = Page(MarkdownIt().enable("table").render((out / "table.md").read_text("utf-8")))
    assert page.tags == {"table", "thead", "tbody", "tr", "th", "td"}
    assert set(LABELS) <= set(page.texts)


def test_labels_are_not_formulas_in_csv(out):
    for name in ("table.csv", "table-by-run.csv"):
        rows = csv.DictReader((out / name).read_text("utf-8").splitlines())
        assert {row["label"] for row in rows} == {*LABELS[:2], f"'{LABELS[2]}", LABELS[3]}
    assert tables.to_csv(pd.DataFrame({"a": ["-x"], "b": [-1.5]})).split() == ["a,b", "'-x,-1.5"]


def test_labels_stay_text_in_latex(out):
    assert r"\_\$\textbackslash{}nocommand\{\$ \&\\5\% \#1" in (out / "table.tex").read_text(
        "utf-8"
    )
    latex = tables.to_latex(pd.DataFrame({"x": ["b--c\n[a]", "ε ≤ 1–2"]}))
    assert r"\celllines{b-{}-c\\{[}a{]}} \\" in latex
    assert r"$\epsilon$ $\leq$ 1--2 \\" in latex


def test_the_latex_table_is_narrow_and_says_what_was_played(out):
    latex = (out / "table.tex").read_text("utf-8")
    assert r"\begin{tabular}{llllll}" in latex
    assert latex.count(r"\celllines{greedy\\(32 test episodes)}") == 2 * len(LABELS)
    assert latex.count(r"\multicolumn") == 2
    assert "greedy (32 test episodes)" in (out / "table.md").read_text("utf-8")


def test_a_label_with_an_underscore_first_is_in_the_legend(tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr(figures, "add_legend", lambda *parts: drawn.append(parts))
    run = imported(14)
    run.label = "_hidden"
    learning_figure(group_runs([run]), tmp_path / "curves")
    monkeypatch.undo()
    figures.add_legend(*drawn[0])
    texts = [text.get_text().strip() for text in drawn[0][0].legends[0].get_texts()]
    assert texts == ["_hidden", "optimum", "change"]


def test_the_optimum_steps_down_at_the_change():
    axes = Figure().subplots()
    axes.set_xlim(0, 300)
    figures.mark_optimum(axes, CHANGING, STEPS)
    assert axes.lines[0].get_xydata().tolist() == [[0, 14], [100, 14], [100, 12], [300, 12]]


def test_the_animated_run_is_the_median_and_not_the_best():
    groups = group_runs(imported(steps, seed) for seed, steps in enumerate([30, 14, 40, 20]))
    assert groups[0].median_run().seed == 0


def test_a_count_of_runs_that_never_got_there_is_shown():
    words = in_words(baselines.summarize([imported(s, s, "Doorway-v0") for s in (13, 40)]))
    assert words["Episodes to steady"][0] == "≥ 6\n[1, 12]\n(1 never)"


def saved_as(algorithm, folder):
    baselines.train("random", "Doorway-v0", episodes=1, out=folder)
    header = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps(header | {"algorithm": algorithm}))
    return folder


def test_a_module_that_a_run_names_is_imported_only_on_request(tmp_path, monkeypatch):
    (tmp_path / "reported_learner.py").write_text("from baselines.reference import Random\n")
    monkeypatch.syspath_prepend(tmp_path)
    folder = saved_as("reported_learner:Random", tmp_path / "run")
    assert "would import reported_learner" in read(baselines.report(folder)).text
    assert "reported_learner" not in sys.modules
    assert (
        "random, seed 0, sampled: " in read(baselines.report(folder, import_algorithms=True)).text
    )
    assert sys.modules.pop("reported_learner")


def test_without_torch_a_deep_run_is_reported_without_its_animation(tmp_path, monkeypatch):
    folder = saved_as("a3c", tmp_path)
    for name in [name for name in sys.modules if name.startswith("baselines.deep")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "torch", None)
    (note,) = (text for text in read(baselines.report(folder)).texts if "No animation" in text)
    assert "torch" in note


def test_runs_without_a_task_or_without_episodes_are_reported(tmp_path):
    empty = Run.from_episodes({"steps": [], "success": []}, algorithm="idle")
    page = read(baselines.report([imported(5, task=None), empty], tmp_path))
    assert "No curve of idle" in page.text
    assert "hold no maze" in page.text
    assert "Makespan" in page.texts
    assert "Regret" not in page.texts


def test_a_study_whose_runs_all_failed_still_has_a_page(tmp_path):
    results = Results("Study", [], [Missing("a", "b", 0, "it broke")])
    assert "it broke" in read(baselines.report(results, tmp_path)).texts


def test_a_report_needs_runs_and_a_folder(tmp_path):
    with pytest.raises(ValueError, match="no runs"):
        baselines.report([], tmp_path)
    with pytest.raises(ValueError, match="give out="):
        baselines.report([imported(14)])
