"""What the manual names must exist, and what exists must be in the manual."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
from bikecast.cli.main import bikecast
from bikecast.schemas import tables
from bikecast.schemas.columns import WEATHER, ForecastFlag
from bikecast.schemas.settings import Settings
from bikecast.store.runs import RunRecord
from cities import make_city
from commands import write_days

REPOSITORY = Path(__file__).parent.parent
PAGES = {path: path.read_text("utf-8") for path in (REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/**/*.md")))}
MANUAL = "\n".join(PAGES.values())
FLAGS = {
    flag
    for command in bikecast.commands.values()
    for option in command.params
    for flag in option.opts + option.secondary_opts
}


def read(name):
    return PAGES[REPOSITORY / "docs" / name]


def list_blocks(language, text=MANUAL):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_each_command_is_shown_and_each_shown_command_parses():
    lines = re.findall(
        r"(?:^|`)bikecast ([a-z][^`\n#]*)(?=`| +#|$)",
        "\n".join([*list_blocks("sh"), *re.findall("`bikecast [^`]*`", MANUAL)]).replace("\\\n", ""),
        re.MULTILINE,
    )
    shown = [shlex.split(line) for line in lines]
    assert {name for name, *_ in shown} == set(bikecast.commands)
    for name, *arguments in shown:
        command = bikecast.commands[name]
        if arguments:
            command.make_context(name, arguments)


def test_each_setting_is_listed_with_its_flag_and_default():
    rows = re.findall(r"^\| `(\w+)` \|(.*?)\|(.*?)\|.*\|$", read("settings.md"), re.MULTILINE)
    assert {name for name, *_ in rows} == set(Settings.model_fields)
    for name, flag, default in rows:
        assert flag.strip(" `") in {*FLAGS, "", "HISTORY"}
        assert (
            default.strip(" `") == str(Settings.model_fields[name].default or "").replace("None", "")
            or default.strip(" `") == "0"
        )


def test_the_settings_files_shown_are_valid():
    assert all(Settings(**tomllib.loads(block)) for block in list_blocks("toml"))


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("outputs.md", [*tables.Forecast.to_schema().columns, *ForecastFlag, *RunRecord.model_fields]),
        ("outputs.md", [*tables.Backtest.to_schema().columns, *tables.Ledger.to_schema().columns]),
        ("plan.md", [*tables.Plan.to_schema().columns, *tables.PlanScores.to_schema().columns]),
        ("input.md", list(WEATHER)),
    ],
)
def test_columns_flags_and_fields_are_explained(page, names):
    assert [name for name in names if f"`{name}`" not in read(page)] == []


def test_links_and_named_source_files_exist():
    for path, text in PAGES.items():
        for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            page = (path.parent / target).resolve() if target else path
            assert page.exists(), (path.name, target)
            titles = re.findall(r"^#+ (.*)", PAGES.get(page, ""), re.MULTILINE)
            assert not heading or heading in [
                re.sub(r"[^\w-]", "", title.lower().replace(" ", "-")) for title in titles
            ]
        for name in re.findall(r"`(\w+/[\w/]+\.py)`", text):
            assert (REPOSITORY / name).exists(), (path.name, name)


# test_guides.py follows the how-to pages.
EXAMPLES = list_blocks("python", "\n".join(text for path, text in PAGES.items() if path.parent.name != "how-to"))


@pytest.mark.parametrize("code", EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_python_examples_run(api, code):
    write_days(make_city(28), 28)
    exec(code, names := {})
    assert len(names["forecast"]) == 48
