"""Speed, as ratios taken side by side in one run: python -m benchmarks"""

import sys
from pathlib import Path

# The tests' RTTM writer, made-up vendor messages and Spark clusters.
sys.path += [str(Path(__file__).parents[1] / "tests" / folder) for folder in ("", "adapters", "spark")]
