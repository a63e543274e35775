#!/usr/bin/env python3
"""`kinetune train-renderer` as a Ray job, with the same arguments."""

import sys
from pathlib import Path

if __name__ == "__main__":
    # The submitted code runs, not whichever kinetune is installed on the cluster.
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "platform"))
    from kinetune.cli.main import main

    main(["train-renderer", *sys.argv[1:]])
