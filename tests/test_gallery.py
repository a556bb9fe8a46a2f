import re
import runpy

import pytest

import baselines
import hetero_mazes as hm
from tests.stage import ROOT

make_gallery = runpy.run_path(str(ROOT / "docs" / "make_gallery.py"))["make_gallery"]


def sections(page):
    parts = page.read_text("utf-8").split("\n## ")[1:]
    return {part.partition("\n")[0]: re.sub(" +", " ", part) for part in parts}


@pytest.fixture(scope="module")
def with_scores(tmp_path_factory):
    out = tmp_path_factory.mktemp("gallery")
    baselines.train("planner", "Doorway-v0", total_steps=200, out=out / "runs" / "one")
    make_gallery(out / "runs", out)
    make_gallery(out=out)  # which keeps them
    return sections(out / "tasks.md")


def test_scores_go_under_their_own_task(with_scores):
    assert (
        "| planner | 0 | greedy (32 test episodes) | 100% | 13.0 | 1 of 1 |"
        in with_scores["Doorway-v0"]
    )
    assert "planner" not in with_scores["Yield-v0"]
    assert "| 1 | 10,000,000 | 1 | 12 | 12 | 14 |" in with_scores["Yield-v0"]


def test_the_page_in_the_docs_is_up_to_date(with_scores):
    published = sections(ROOT / "docs" / "tasks.md")
    for file in (ROOT / "hetero_mazes" / "tasks").iterdir():
        facts = [page[file.stem].partition("\n| Method")[0] for page in (published, with_scores)]
        assert facts[0] == facts[1], "run: python docs/make_gallery.py"
        assert hm.get_task(file.stem).description in facts[0]
