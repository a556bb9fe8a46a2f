import shutil
import sys
from pathlib import Path

import pytest

from baselines.cli import main
from tests.baselines.experiments import troublemakers


@pytest.fixture(autouse=True)
def in_a_users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    shutil.copy(troublemakers.__file__, "mine.py")
    Path("hall.txt").write_text("A..b\nB..a")


@pytest.fixture
def command(capsys):
    def run(line):
        try:
            main(line.split())
            status = 0
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
