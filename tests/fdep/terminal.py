"""What a command shows on a terminal."""

import os
import pty
import subprocess
import tempfile
from contextlib import suppress

from tests.support.system import FDEP


def on_a_terminal(*arguments):
    """Runs fdep with a terminal as its standard error. Returns its standard output, and what was shown."""
    screen, terminal = pty.openpty()
    command, environment = [*FDEP, *map(str, arguments)], os.environ | {"TERM": "xterm"}
    with tempfile.TemporaryFile("w+") as printed:
        with subprocess.Popen(command, stdout=printed, stderr=terminal, env=environment) as process:
            os.close(terminal)
            shown = b""
            # Linux ends a terminal's input with an error.
            with os.fdopen(screen, "rb", buffering=0) as reader, suppress(OSError):
                while more := reader.read(4096):
                    shown += more
        assert process.returncode == 0, shown
        printed.seek(0)
        return printed.read(), shown.decode()
