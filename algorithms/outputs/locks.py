"""Lock files, which coordinate runs across threads and processes. Qt removes the lock of a process that has died."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from qgis.PyQt.QtCore import QLockFile

from ...core.cancellation import raise_if_cancelled

DIRECTORY_LOCK_NAME = ".geovariate.lock"
POLL_INTERVAL_SECONDS = 0.05
# Qt cannot tell whether a process on another computer is alive, so such a lock expires.
DIRECTORY_LOCK_EXPIRY_SECONDS = 600
# Windows denies access to a lock file for a moment while its owner deletes it.
MAX_ERROR_COUNT = 10


def create_lock(path: Path, expiry_seconds: int) -> QLockFile:
    """Return an unacquired lock at `path`. It is stale after `expiry_seconds`, unless its owner holds the file open."""
    lock = QLockFile(str(path))
    lock.setStaleLockTime(1_000 * expiry_seconds)
    return lock


@contextmanager
def lock_directories(directories: Iterable[Path]) -> Iterator[None]:
    """Wait until no other run inspects or commits outputs in `directories`, and exclude them until the context exits.

    Raises:
        Cancelled: If the run is cancelled while it waits.
        OSError: If a lock file cannot be created.
    """
    with ExitStack() as stack:
        # A global order prevents deadlock, and the inode identifies a directory that has several paths.
        by_identity = {(path.stat().st_ino or str(path), path.stat().st_dev): path for path in directories}
        for identity in sorted(by_identity, key=str):
            lock = create_lock(by_identity[identity] / DIRECTORY_LOCK_NAME, DIRECTORY_LOCK_EXPIRY_SECONDS)
            _wait_for_lock(lock, by_identity[identity])
            stack.callback(lock.unlock)
        yield


def _wait_for_lock(lock: QLockFile, directory: Path) -> None:
    error_count = 0
    while not lock.tryLock(0):
        if lock.error() != QLockFile.LockError.LockFailedError:
            error_count += 1
        if error_count == MAX_ERROR_COUNT:
            raise OSError(f"a lock file could not be created in {directory}")
        raise_if_cancelled()
        time.sleep(POLL_INTERVAL_SECONDS)
