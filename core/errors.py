"""The two exceptions that end a run early without being a bug, and the marker of a serious warning."""


class InputError(ValueError):
    """Invalid input. The message names the parameter, its value and the remedy."""


class Cancelled(Exception):
    """The user cancelled the run."""


class SeriousWarning(str):
    """The text of a warning that may overturn the finding, so that the report shows it in its summary."""
