import pytest

from pumpflow.readers.files import read
from pumpflow.settings.reading import ReadOptions


@pytest.fixture
def read_text(tmp_path):
    """Write text or bytes to a file, and read it with the given settings."""

    def run(content, kind="vibration", name="recording.csv", **settings):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read(path, kind, ReadOptions(**settings))

    return run
