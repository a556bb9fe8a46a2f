import sys
from pathlib import Path

# `python -m` opens the current folder to every import. Only a clone needs that, to find us.
if not sys.flags.safe_path and Path(sys.path[0]) != Path(__file__).parents[1]:
    del sys.path[0]

if __name__ == "__main__":
    from baselines.cli import main

    main()
