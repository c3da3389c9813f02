"""The errors that a user can mend. Commands print them as a short message, with no traceback."""


class PumpflowError(Exception):
    """A mistake in the settings, the files or the call. The message names the cause."""


class RecordingError(PumpflowError):
    """A file that cannot be used as a recording. The message is the cause; callers add the file's name."""


class ClusterError(PumpflowError):
    """The Dask cluster cannot take work, so no other unit need try."""


def cause_of(error: Exception) -> str:
    """An error in words, without the number and the path that the system's errors carry."""
    if isinstance(error, FileNotFoundError):
        return "there is no such file or folder"
    return getattr(error, "strerror", None) or str(error)
