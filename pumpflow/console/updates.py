"""Bringing a fleet's results up to date in the background, after someone has entered something."""

import subprocess
import sys
import threading
from pathlib import Path


class Updates:
    """Runs `pumpflow run` for one fleet at a time. Entries that arrive meanwhile share one further run."""

    def __init__(self, project: Path) -> None:
        self._project = project
        self._lock = threading.Lock()
        self._waiting: dict[str, None] = {}
        self.running: str | None = None
        """The fleet that is being updated."""
        self.errors: dict[str, str] = {}
        """What went wrong in each fleet's latest update."""

    def request(self, fleet: str) -> None:
        with self._lock:
            self._waiting[fleet] = None
            if self.running is None:
                self.running = fleet
                threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        while fleet := self._next():
            error = self.run(fleet)
            self.errors = {name: text for name, text in (self.errors | {fleet: error}).items() if text}

    def _next(self) -> str | None:
        with self._lock:
            self.running = next(iter(self._waiting), None)
            self._waiting.pop(self.running or "", None)
            return self.running

    def run(self, fleet: str) -> str:
        """Returns what went wrong, if anything. A process of its own keeps the pages quick while a model trains."""
        command = [sys.executable, "-P", "-m", "pumpflow", "run", str(self._project), "--fleet", fleet]
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
        except OSError as error:
            return str(error)
        if not done.returncode:
            return ""
        lines = done.stderr.splitlines()
        errors = [line.removeprefix("error: ") for line in lines if line.startswith("error: ")]
        return "; ".join(errors[:3] or lines[-1:]) or f"it ended with status {done.returncode}"
