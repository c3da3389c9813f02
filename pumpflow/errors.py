"""The errors that a user can mend. Commands print them as a short message, with no traceback."""


class PumpflowError(Exception):
    """A mistake in the settings, the files or the call. The message names the cause."""


class RecordingError(PumpflowError):
    """A file that cannot be used as a recording. The message is the cause; callers add the file's name."""
