"""The command that writes the tutorial's files."""

from pathlib import Path

import click

from ..schemas.errors import InputError
from . import options as o


@click.command()
@click.argument("folder", type=o.PATH, default=Path("town"))
def example(folder: Path) -> None:
    """Write a synthetic town to FOLDER: trips, stations, status, weather and settings. [default: town]"""
    from ..schemas.config import CONFIG_NAME
    from ..sources.example import town
    from .summary import say_section

    texts = {name: table.to_csv(index=False, lineterminator="\n") for name, table in town.make_town().items()}
    texts[CONFIG_NAME] = town.SETTINGS
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name a new folder.")
    for name, text in texts.items():
        if (path := folder / name).exists() and path.read_bytes() != text.encode():
            raise InputError(f"{path} exists already, and is not the example's. Name a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_bytes(text.encode())
    say_section("Wrote", [str(folder / name) for name in texts])
    say_section("Next", [f"`bikecast run`, in {folder}, forecasts this synthetic town and plans its moves."])
