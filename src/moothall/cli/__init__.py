"""The command line. Each command imports what it needs when it runs, so that `--help` and `tally` start quickly."""

import gc
import io
import os
import sys
import warnings
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Group, Parameter

from moothall.cli import agents, assembly, batch, deciding, hall, records, starting, tally, track
from moothall.cli.output import Exit, complain
from moothall.core.errors import BadInput, MoothallError

app = App(
    name="moothall",
    help="Put a hard decision to a panel of language models, under rules that code enforces.",
    help_format="plaintext",
    default_parameter=Parameter(negative=(), show_default=False),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
_COMMANDS: dict[str, list[Callable[..., object]]] = {
    "Decide": [
        deciding.jury,
        deciding.council,
        deciding.vote,
        deciding.poll,
        deciding.gate,
        batch.batch,
        batch.worker,
        deciding.resume,
        deciding.reopen,
    ],
    "Look back": [
        records.list_,
        records.show,
        records.verify,
        records.export,
        records.outcome,
        track.due,
        records.forget,
        track.app,
        tally.app,
    ],
    "Start out": [starting.setup, starting.doctor],
    "The assembly": [hall.serve, hall.agent, assembly.app],
    "Coding agents": [agents.install, agents.mcp],
}
for _order, (_title, _commands) in enumerate(_COMMANDS.items()):
    _group = Group(_title, sort_key=_order)
    for _command in _commands:
        if isinstance(_command, App):
            _command.group = _group
            # It is inherited anyway, but not in the generated reference, which would list flags that do not exist.
            _command.default_parameter = app.default_parameter
            app.command(_command)
        else:
            app.command(_command, group=_group, sort_key=_commands.index(_command))
app.register_install_completion_command()


def run(arguments: Sequence[str]) -> int:
    try:
        return int(app(arguments, print_error=False, exit_on_error=False) or 0)
    except CycloptsError as error:
        complain(f"{error} See `moothall {' '.join([*(error.command_chain or ()), '--help'])}`.")
    except BadInput as error:
        complain(str(error))
    except MoothallError as error:
        complain(str(error))
        return Exit.FAILED
    return Exit.BAD_INPUT


def main() -> None:
    # Imports make many objects that all stay. Searching them for garbage, then and at exit, would slow every command.
    gc.set_threshold(100_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives a pipe a legacy code page, which would lose a Chinese verdict.
            keep = stream.isatty() or "PYTHONIOENCODING" in os.environ
            stream.reconfigure(encoding=stream.encoding if keep else "utf-8", errors="replace")
    # Such as a provider's word that a model is about to be retired.
    warnings.showwarning = lambda message, *_, **__: complain(str(message))
    try:
        code = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        # At once: a thread may be in the middle of a download.
        os._exit(Exit.INTERRUPTED)
    except BrokenPipeError:
        os._exit(Exit.BROKEN_PIPE)
    gc.freeze()
    sys.exit(code)
