"""Progress, cancellation and warnings of one run."""

from __future__ import annotations

from collections.abc import Iterable

from qgis.core import QgsProcessingFeedback

from ...core.errors import Cancelled, SeriousWarning
from ...core.formatting import format_list
from ...core.progress import Progress, scale_progress

MIN_PROGRESS_STEP = 0.002  # each update crosses to the GUI thread


class Reporter:
    """Passes progress and messages to `feedback`, and collects the warnings for the report.

    Warnings reach the log in order of harm: serious ones at once, and the others when the context exits.
    """

    def __init__(self, feedback: QgsProcessingFeedback) -> None:
        self.warnings: list[str] = []
        self._feedback = feedback
        self._reported_fraction = 0.0
        self._stage_end = 0.0

    def __enter__(self) -> Reporter:
        return self

    def __exit__(self, *_: object) -> None:
        for warning in self.warnings:
            if not isinstance(warning, SeriousWarning):
                self._feedback.pushWarning(warning)

    def report_progress(self, fraction: float) -> None:
        """Advance the progress bar to `fraction`, or raise `Cancelled` if the user has cancelled."""
        if fraction > self._reported_fraction + MIN_PROGRESS_STEP:
            self._reported_fraction = fraction
            self._feedback.setProgress(100 * fraction)
        if self._feedback.isCanceled():
            raise Cancelled

    def start_stage(self, label: str, fraction: float) -> Progress:
        """Show `label`, and return the callback for a stage that takes `fraction` of the remaining progress bar."""
        start = self._stage_end
        self._stage_end += fraction * (1 - start)
        self.report_progress(start)
        self._feedback.setProgressText(label)
        return scale_progress(self.report_progress, start, self._stage_end)

    def log_info(self, message: str) -> None:
        """Write `message` to the log alone. Use it for whatever cannot change a conclusion."""
        self._feedback.pushInfo(message)

    def warn(self, *messages: str) -> None:
        """Add `messages` to the log and the report, each once. A `SeriousWarning` goes in the summary."""
        for message in messages:
            if message not in self.warnings:
                self.warnings.append(message)
                if isinstance(message, SeriousWarning):
                    self._feedback.pushWarning(str(message))

    def warn_excluded(self, description: str, feature_ids: Iterable[int], *, is_serious: bool = False) -> None:
        """Warn that the features with `feature_ids` were left out. `description` gives their count and the cause."""
        message = (
            f"Left out {description} (feature id {format_list(feature_ids, quote=False)}). Their results are NULL."
        )
        self.warn(SeriousWarning(message) if is_serious else message)
