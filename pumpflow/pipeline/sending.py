"""Sending one message through Apprise, in a process of its own.

Apprise and the libraries under it put URLs, and with them passwords and tokens, into their logs and errors. Nothing
that the process prints is kept but one of the fixed reasons below. It can also be stopped when a receiver hangs.
"""

import json
import re
import subprocess
import sys

TIMEOUT_S = 20
_INVALID = "Apprise cannot use its URL"
_REASONS = {
    r"(?:error|status)\D{0,8}([45]\d\d)\b": "it answered with the status {}",
    r"(?i)authenticat|\b535\b": "it refused the login",
    r"(?i)certificate": "its certificate was not accepted",
    r"(?i)timed out": "it did not answer in time",
    r"(?i)connection|socket": "it could not be reached",
}


def send(url: str, title: str, body: str, type: str) -> str:
    """Returns why the message was not sent, or "" if it was."""
    order = json.dumps([url, title, body, type]).encode()
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__], input=order, capture_output=True, timeout=TIMEOUT_S
        )
    except subprocess.TimeoutExpired:
        return "it did not answer in time"
    if not done.returncode:
        return ""
    log = done.stderr.decode(errors="replace")
    if _INVALID in log:
        return _INVALID
    found = (
        reason.format(*m.groups()) for pattern, reason in _REASONS.items() if (m := re.search(pattern, log))
    )
    return next(found, "it did not take the message")


def _main() -> None:
    import logging

    import apprise

    url, title, body, type = json.load(sys.stdin)
    logging.basicConfig(level=logging.WARNING)
    receivers = apprise.Apprise(asset=apprise.AppriseAsset(async_mode=False))
    if not receivers.add(url):
        sys.exit(_INVALID)
    sys.exit(not receivers.notify(body, title, apprise.NotifyType(type), apprise.NotifyFormat.TEXT))


if __name__ == "__main__":
    _main()
