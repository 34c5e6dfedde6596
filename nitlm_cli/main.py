"""The entry point."""

import sys

import typer

from nitlm.errors import NitlmError
from nitlm_cli import query, report, sweep

app = typer.Typer(
    help="What is inside one meter: split a building's load into its parts.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(sweep.sweep)
app.command()(report.report)
app.command()(query.query)


def main() -> None:
    try:
        app()
    except NitlmError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
