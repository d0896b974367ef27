"""The build directory, which POSENC_BUILD names."""

import os
from pathlib import Path

BUILD = Path(os.environ["POSENC_BUILD"]).resolve()
