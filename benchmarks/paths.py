"""The repository's directories that benchmarks and calibration studies read."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SAMPLES_DIRECTORY = ROOT / "resources" / "samples"
