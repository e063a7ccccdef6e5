#!/usr/bin/env bash
# Run a command with Debian 13's own QGIS 3.40 and Python, in a chroot that is created on first use.
# Needs root and debootstrap. Example: scripts/debian.sh python3 -m pytest -q tests/algorithms
set -euo pipefail

checkout=$(realpath "$(dirname "$0")/..")
root_directory=${XDG_CACHE_HOME:-$HOME/.cache}/geovariate/debian-trixie
packages=(
  qgis python3-qgis python-is-python3 python3-matplotlib python3-pyproj python3-scipy python3-shapely python3-sklearn
  bandit git python3-pip python3-pytest python3-pytest-xdist python3-setuptools fonts-dejavu-core xauth xvfb
)

if [ "$(id -u)" -ne 0 ] || ! command -v debootstrap >/dev/null; then
  echo "$0 must run as root, with debootstrap installed." >&2
  exit 1
fi

if [ ! -e "$root_directory/.complete" ]; then
  echo "Creating a Debian 13 root in $root_directory" >&2
  if [ ! -x "$root_directory/usr/bin/apt-get" ] || [ -d "$root_directory/debootstrap" ]; then
    mkdir -p "$root_directory"
    debootstrap --variant=minbase trixie "$root_directory" >/dev/null
  fi
  cp /etc/hosts /etc/resolv.conf "$root_directory/etc/"
  DEBIAN_FRONTEND=noninteractive chroot "$root_directory" \
    sh -c 'apt-get update -qq && apt-get install -y -qq --no-install-recommends "$@"' sh "${packages[@]}" >/dev/null
  touch "$root_directory/.complete"
fi

# The mounts exist only in this command's mount namespace, so none outlives it.
exec unshare --mount bash -ec '
  root_directory=$1
  checkout=$2
  shift 2
  mkdir -p "$root_directory/src/geovariate" "$root_directory/src/shared/reference"
  mount --rbind /dev "$root_directory/dev"
  mount --rbind /proc "$root_directory/proc"
  mount --bind "$checkout" "$root_directory/src/geovariate"
  if [ -d "$checkout/../shared/reference" ]; then
    mount --bind -o ro "$checkout/../shared/reference" "$root_directory/src/shared/reference"
  else
    rmdir "$root_directory/src/shared/reference"
  fi
  exec chroot "$root_directory" env --ignore-environment --chdir=/src/geovariate \
    HOME=/root LANG=C.UTF-8 PATH=/usr/bin PYTHONDONTWRITEBYTECODE=1 python3 scripts/environment.py --system "$@"
' bash "$root_directory" "$checkout" "$@"
