"""Turning Vega-Lite into SVG, in a process of its own.

vl-convert needs a third of a second to start, and holds the interpreter's lock meanwhile. In another process it
starts while a run does other work. That process runs this file as a script, and ends when its input is closed.
"""

import atexit
import json
import re
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

# XML cannot hold control characters, and vl-convert stops at one. The first branch passes over a real backslash.
_NOT_XML = re.compile(r"(\\\\)|\\u00[01].|\\[bf]|[\ufffe\uffff]")
_lock = threading.RLock()
_process: subprocess.Popen[bytes] | None = None


def start() -> subprocess.Popen[bytes]:
    """Returns at once. Call it early if pictures will be needed."""
    global _process
    with _lock:
        if _process is None or _process.poll() is not None:
            stop()
            _process = subprocess.Popen(
                [sys.executable, "-P", __file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        return _process


@atexit.register
def stop() -> None:
    global _process
    if process := _process:
        _process = None
        with suppress(BrokenPipeError), process:
            process.kill()


def paint(spec: dict[str, Any]) -> str:
    """Raises OSError if the chart cannot be drawn."""
    text = _NOT_XML.sub(lambda found: found[1] or "?", json.dumps(spec, ensure_ascii=False, allow_nan=False))
    request = text.encode(errors="replace") + b"\n"
    with _lock:
        process = start()
        assert process.stdin
        assert process.stdout
        try:
            process.stdin.write(request)
            process.stdin.flush()
            answer = json.loads(process.stdout.readline() or '{"error": "vl-convert has stopped"}')
        except BaseException:
            stop()  # an answer that nobody has read would be taken for the next chart's
            raise
    if "error" in answer:
        raise OSError(f"a chart cannot be drawn: {answer['error']}")
    return answer["svg"]


def _serve() -> None:
    from vl_convert import vegalite_to_svg

    axis = {"field": "x", "type": "quantitative"}
    vegalite_to_svg({"data": {"values": [{"x": 0}]}, "mark": "line", "encoding": {"x": axis, "y": axis}})
    for line in sys.stdin.buffer:
        try:
            answer = {"svg": vegalite_to_svg(line.decode(), allowed_base_urls=[])}
        except ValueError as error:
            answer = {"error": str(error)}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    _serve()
