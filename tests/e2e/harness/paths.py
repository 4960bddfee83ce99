"""Where the sources and the programs under test are."""

import os
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("ROUSE_BUILD", SOURCE / "build")).resolve()
ROUSE = BUILD / "bin/rouse"
ROUSED = BUILD / "bin/roused"
