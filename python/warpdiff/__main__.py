"""The `warpdiff` command: starts the tool that the package brings."""

import os
import signal
import sys
from pathlib import Path

TOOL = Path(__file__).parent / "native" / "bin" / "warpdiff"


def tool_environment() -> dict[str, str]:
    """Unless the user has chosen another interpreter, a .py file runs in the one that has this package."""
    return {**os.environ, "WARPDIFF_PYTHON": os.environ.get("WARPDIFF_PYTHON") or sys.executable}


def main() -> None:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execve(TOOL, ["warpdiff", *sys.argv[1:]], tool_environment())


if __name__ == "__main__":
    main()
