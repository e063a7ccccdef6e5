"""Run a command in a development environment, which is created on first use.

    python3 scripts/environment.py pytest -q
    python3 scripts/environment.py --file .ci/core-environment.yml pytest -q tests/core

Needs only the standard library. The command gets a temporary QGIS profile in which this checkout is the enabled
plugin `geovariate`.
"""

from __future__ import annotations

import argparse
import asyncio
import fcntl
import hashlib
import os
import re
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE_DIRECTORY = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "geovariate"
INSTALLER_REQUIREMENT = "py-rattler==0.30.2"

# conda's activation sets PROJ_NETWORK=ON, which makes coordinate transforms depend on downloaded datum grids.
ACTIVATION_SCRIPT = """
for script in "$CONDA_PREFIX"/etc/conda/activate.d/{qgis,gdal,proj4}-activate.sh; do
  if [ -f "$script" ]; then . "$script"; fi
done
export PROJ_NETWORK=OFF
exec "$@"
"""


def read_requirements(environment_file: Path) -> tuple[list[str], list[str]]:
    """Return the conda and the pip requirements of a conda environment file whose `pip:` section is last."""
    dependencies = environment_file.read_text(encoding="utf-8").partition("dependencies:")[2]
    conda_section, _, pip_section = dependencies.partition("- pip:")
    list_item = re.compile(r"^\s*- (\S+)", re.MULTILINE)
    return list_item.findall(conda_section), list_item.findall(pip_section)


def create_virtual_environment(directory: Path, requirements: list[str]) -> Path:
    """Create a virtual environment in `directory` with the pip `requirements`, and return its interpreter."""
    try:
        venv.create(directory, with_pip=True)
    except (subprocess.CalledProcessError, SystemExit):
        sys.exit("This Python cannot create a virtual environment. On Debian and Ubuntu: apt install python3-venv")
    interpreter = directory / "bin" / "python"
    _install_pip_packages(interpreter, requirements)
    return interpreter


def ensure_conda_environment(environment_file: Path) -> Path:
    """Return the prefix of the environment that `environment_file` specifies, creating it unless it is cached."""
    conda_requirements, pip_requirements = read_requirements(environment_file)
    digest = hashlib.sha256(" ".join(conda_requirements + pip_requirements).encode()).hexdigest()
    prefix = CACHE_DIRECTORY / f"env-{digest[:10]}"
    completion_marker = prefix / ".complete"
    CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    with open(f"{prefix}.lock", "w") as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        if not completion_marker.exists():
            print(f"Creating the environment of {environment_file.name} in {prefix}", file=sys.stderr)
            with tempfile.TemporaryDirectory() as installer_directory:
                installer = create_virtual_environment(Path(installer_directory), [INSTALLER_REQUIREMENT])
                subprocess.run([installer, __file__, "--install-prefix", prefix, *conda_requirements], check=True)
            if pip_requirements:
                _install_pip_packages(prefix / "bin" / "python", pip_requirements)
            _compile_bytecode(prefix)
            completion_marker.touch()
    return prefix


def create_qgis_profile(configuration_directory: Path) -> Path:
    """Create a QGIS profile in `configuration_directory` that enables this checkout; return its plugin directory."""
    profile_directory = configuration_directory / "profiles" / "default"
    plugin_directory = profile_directory / "python" / "plugins"
    plugin_directory.mkdir(parents=True)
    (plugin_directory / "geovariate").symlink_to(ROOT)
    settings_directory = profile_directory / "QGIS"
    settings_directory.mkdir()
    for file_name in ("QGIS3.ini", "QGIS4.ini"):
        (settings_directory / file_name).write_text("[PythonPlugins]\ngeovariate=true\nprocessing=true\n")
    return plugin_directory


def run_command(command: list[str], prefix: Path | None) -> int:
    """Run a command with a temporary QGIS profile.

    Args:
        command: Program and arguments.
        prefix: Conda environment to activate, or None for the system's QGIS and Python.

    Returns:
        The command's exit status.
    """
    with tempfile.TemporaryDirectory(prefix="geovariate-profile-") as configuration_directory:
        plugin_directory = str(create_qgis_profile(Path(configuration_directory)))
        variables = {
            **os.environ,
            "PYTHONPATH": plugin_directory,
            "MYPYPATH": plugin_directory,
            "PYTHONNOUSERSITE": "1",
            "QGIS_CUSTOM_CONFIG_PATH": configuration_directory,
            "QT_QPA_PLATFORM": "offscreen",
            "XDG_RUNTIME_DIR": os.environ.get("XDG_RUNTIME_DIR", configuration_directory),
        }
        if prefix is None:
            variables["PYTHONPATH"] += f"{os.pathsep}/usr/share/qgis/python/plugins"
        else:
            variables["CONDA_PREFIX"] = str(prefix)
            variables["PATH"] = f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"
            command = ["bash", "-c", ACTIVATION_SCRIPT, "bash", *command]
        return subprocess.run(command, env=variables, check=False).returncode


def _install_pip_packages(interpreter: Path, requirements: list[str]) -> None:
    # -I hides the PYTHONPATH of an enclosing environment, whose packages pip would count as installed.
    subprocess.run([interpreter, "-I", "-m", "pip", "install", "--quiet", *requirements], check=True)


async def _install_conda_packages(prefix: Path, requirements: list[str]) -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], requirements, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


def _compile_bytecode(prefix: Path) -> None:
    """Precompile as an installer does; under PYTHONDONTWRITEBYTECODE every start would otherwise compile."""
    interpreter = prefix / "bin" / "python"
    if interpreter.exists():
        directories = [*prefix.glob("lib/python3.[0-9][0-9]"), *prefix.glob("share/qgis/python")]
        options = ["-qq", "-j0", "-x", "/tests?/"]
        subprocess.run([interpreter, "-W", "ignore", "-m", "compileall", *options, *directories], check=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--file", type=Path, default=ROOT / "environment.yml", help="conda environment file")
    parser.add_argument("--system", action="store_true", help="use the system's QGIS instead of a conda environment")
    parser.add_argument("--install-prefix", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    if not arguments.command:
        parser.error("a command is required")
    if arguments.install_prefix:
        asyncio.run(_install_conda_packages(arguments.install_prefix, arguments.command))
        os._exit(0)  # rattler's worker threads can abort a normal interpreter shutdown
    prefix = None if arguments.system else ensure_conda_environment(arguments.file)
    sys.exit(run_command(arguments.command, prefix))


if __name__ == "__main__":
    main()
