"""The `bikecast` command. Each command imports what it needs when it runs, so that look-ups answer at once."""

import inspect
import json
import os
import signal
import sys

import click

from ..runtime.process import set_up_process
from ..schemas.errors import InputError, UnclearInputError
from . import accept, checks, example, flows, lookups, operations


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="bikecast")
def bikecast() -> None:
    """Forecast bike-share demand, hour by hour and station by station.

    `bikecast run` forecasts a bundled example. `bikecast run FILE...` forecasts your own counts or trips.
    """


for module in (flows, checks, example, operations, accept, lookups):
    for _, command in inspect.getmembers(module, lambda member: isinstance(member, click.Command)):
        bikecast.add_command(command)


def main() -> None:
    """Exit 0: done. 2: the input or the settings are at fault. 1: anything else."""
    set_up_process()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        code = bikecast(standalone_mode=False) or 0
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        code = error.exit_code
    except click.Abort:
        code = _complain("Stopped.", 1)
    except InputError as error:
        code = _complain(str(error), 2, error.suggested if isinstance(error, UnclearInputError) else None)
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        code = 0
    except (OSError, RuntimeError) as error:
        code = _complain(str(error), 1)
    sys.stderr.flush()
    os._exit(code)  # All is saved. Unloading the libraries would take another second, and a timed-out job for ever.


def _complain(message: str, code: int, suggested: list[str] | None = None) -> int:
    from .summary import add_command, say

    say(message := add_command(message, suggested), err=True)
    if "--json" in sys.argv:
        click.echo(json.dumps({"state": "Failed", "error": message} | ({"suggested": suggested} if suggested else {})))
    return code
