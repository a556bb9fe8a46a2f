"""Other suites pin libraries of their own, so each is timed in its own virtual environment."""

import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).parents[2]
REQUIREMENTS = {
    "pogema": ["pogema==1.4.*"],
    "jumanji": ["jumanji==1.1.*", "dm-tree"],  # which it imports but does not declare
    "rware": ["rware==2.0.*"],
}


def python_of(peer: str) -> Path:
    """The environment is made once, and kept."""
    folder = ROOT / f".venv-{peer}"
    python = folder / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    if not (folder / "ready").exists():
        venv.create(folder, clear=True, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *REQUIREMENTS[peer]], check=True)
        (folder / "ready").touch()
    return python


def peer_rate(peer: str, *arguments: object) -> float:
    command = [python_of(peer), "-m", f"benchmarks.peers.time_{peer}", *map(str, arguments)]
    return float(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout)
