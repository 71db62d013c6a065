"""The `onlinelin` command. Each module here lists its commands in `COMMANDS`.

A command imports what it needs when it runs, so `--help` stays quick.
"""

import sys
from importlib import import_module
from pkgutil import iter_modules

import typer

from onlinelin.errors import OnlinelinError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # They can print local variables, such as a store's URL.
)


@app.callback()
def _about() -> None:
    """Online learners that pick an option, see what it cost, and do better next time."""


for _module in iter_modules(__path__):
    for _command in getattr(import_module(f"{__name__}.{_module.name}"), "COMMANDS", ()):
        app.command()(_command)


def main() -> None:
    try:
        app(prog_name="onlinelin")
    except OnlinelinError as error:
        sys.exit(f"Error: {error}")
