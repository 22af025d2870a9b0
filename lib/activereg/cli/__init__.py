"""The ``activereg`` command. Handlers import what they need, so that ``--help`` is quick."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from activereg.cli import notebooks, plans


class _Parser(argparse.ArgumentParser):
    """Refuses in one line, without the usage."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 for success, 1 for a failed claim or run, and 2 for a refusal."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe's encoding has no Greek letters
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = _Parser(
        prog="activereg", description="Check the paper's claims, or choose which rows of a table to label."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    notebooks.register(commands)
    plans.register(commands)
    arguments = parser.parse_args(argv)
    if argv is None:  # the process is ours: let `kill` and `timeout` clean up as Ctrl-C does
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status = arguments.handler(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`; without this, the flush at exit fails again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError) as error:
        print("activereg:", _plainly(error), file=sys.stderr)
        return 2
    except KeyboardInterrupt as interrupt:
        print(*getattr(interrupt, "__notes__", []), "activereg: interrupted", sep="\n", file=sys.stderr)
        return 130
    return status or 0


def _plainly(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)
