"""Write geovariate-VERSION.zip, for QGIS's "Install from ZIP", into the directory given as the argument, or dist/."""

from __future__ import annotations

import configparser
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOP_LEVEL_FILES = ("__init__.py", "plugin.py", "metadata.txt", "py.typed", "LICENSE", "README.md", "CHANGELOG.md")
SUBPACKAGES = ("algorithms", "core", "processing_provider", "ui")
SIDECAR_SUFFIXES = ("-wal", "-shm", ".aux.xml")  # written by SQLite and GDAL when a sample is opened


def list_shipped_files() -> list[Path]:
    """Return the sorted absolute paths of the files in the plugin's ZIP."""
    paths = [ROOT / name for name in TOP_LEVEL_FILES]
    paths += [path for name in SUBPACKAGES for path in (ROOT / name).rglob("*.py")]
    paths += [path for path in (ROOT / "resources").rglob("*.*") if not path.name.endswith(SIDECAR_SUFFIXES)]
    return sorted(paths)


def build_archive(output_directory: Path) -> Path:
    """Write the plugin's ZIP into `output_directory`, which is created if missing, and return its path."""
    metadata = configparser.ConfigParser()
    metadata.read(ROOT / "metadata.txt", encoding="utf-8")
    output_directory.mkdir(parents=True, exist_ok=True)
    archive_path = output_directory / f"geovariate-{metadata['general']['version']}.zip"
    with zipfile.ZipFile(archive_path, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in list_shipped_files():
            archive.write(path, Path("geovariate") / path.relative_to(ROOT))
    return archive_path


if __name__ == "__main__":
    print(build_archive(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "dist"))
