import subprocess
import sys

import psutil
import pytest

from tests.baselines.experiments.troublemakers import all_gone, eventually
from tests.stage import ROOT

WORKER = """
import os, runpy, subprocess, sys, time
exit_with_parent = runpy.run_path("baselines/processes.py")["exit_with_parent"]
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
print(child.pid, flush=True)
input()
exit_with_parent(int(sys.argv[1]))
print("watching", flush=True)
time.sleep(100)
"""


def python(*arguments):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", *arguments], cwd=ROOT, text=True, **pipes)


@pytest.mark.parametrize("dies_first", [False, True])
def test_a_worker_and_its_child_follow_a_parent_that_getppid_does_not_name(dies_first):
    with python("input()") as parent, python(WORKER, str(parent.pid)) as worker:
        try:
            child = psutil.Process(int(worker.stdout.readline()))
            if dies_first:
                parent.kill()
                parent.wait()
            print(file=worker.stdin, flush=True)
            if not dies_first:
                assert worker.stdout.readline() == "watching\n"
                with pytest.raises(subprocess.TimeoutExpired):
                    worker.wait(0.3)
                parent.kill()  # and not waited for, so it stays a zombie
            assert worker.wait(60) == 1
            eventually(lambda: all_gone([child]))
        finally:
            parent.kill()
            worker.kill()
