"""The `coremask` command. It becomes Node, so that signals and the exit status are those of the npm command."""

import os
import subprocess
import sys

from ._errors import CoremaskError
from ._node import COMMAND, find_node, not_started


def _callers_environment() -> dict[str, str]:
    """In the C locale Python sets LC_CTYPE, which a program under `coremask run` must not inherit."""
    try:
        with open("/proc/self/environ", "rb") as file:
            settings = [os.fsdecode(entry) for entry in file.read().split(b"\0") if entry.startswith(b"LC_CTYPE=")]
    except OSError:
        return dict(os.environ)
    others = {name: value for name, value in os.environ.items() if name != "LC_CTYPE"}
    return others | dict(setting.split("=", 1) for setting in settings)


def main() -> None:
    try:
        words = [find_node(), COMMAND, *sys.argv[1:]]
        try:
            # Windows has no exec that keeps the process.
            if os.name == "nt":
                sys.exit(subprocess.call(words))
            os.execvpe(words[0], words, _callers_environment())
        except OSError as cause:
            raise not_started(words[0], cause) from cause
    except CoremaskError as failure:
        print(f"error [{failure.code}]\n  {failure}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
