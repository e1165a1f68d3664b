"""Options that several commands share."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path)
FILE = click.Path(path_type=Path, exists=True, dir_okay=False)

jobs = click.option(
    "--jobs",
    type=click.IntRange(min=1),
    help="Notebooks to run at once. Default: what cores and memory allow.",
)
sandbox = click.option(
    "--sandbox/--no-sandbox", default=True, help="Without the sandbox, a notebook can do all that you can."
)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run the submissions on the workers of this Dask scheduler."
)
data = click.option("--data", type=FILE, help="The course's own data file, in place of the assignment's.")
roster = click.option("--roster", type=FILE, help="A CSV of the class, to show who handed in nothing.")
