"""What Prefect's UI is given to show: the run forms and the artifacts."""

from pathlib import Path

import pandas as pd
import pytest
from bikecast import flows
from bikecast.runtime.artifacts import write_table
from bikecast.runtime.outcome import count_repairs, select_first_moves
from cities import make_city
from commands import QUICK, write_days
from markdown_it import MarkdownIt
from prefect import get_client
from prefect.client.schemas.filters import ArtifactFilter
from prefect.utilities.callables import parameter_schema
from prefect.utilities.schema_tools import validate

DEPLOYED = [flows.train, flows.predict, flows.backtest, flows.run]
PLAN = pd.DataFrame({"station": list("abc"), "capacity": 20, "target": 9, "low": 7, "high": 12, "lost": [1.0, 3, 2]})


def split_rows(markdown):
    return [line.strip("| ").split(" | ") for line in markdown.splitlines() if line.startswith("|")]


@pytest.mark.parametrize("flow", DEPLOYED, ids=lambda flow: flow.name)
def test_each_field_of_a_form_has_one_input_and_tells_its_default(flow):
    schema = parameter_schema(flow).model_dump_for_openapi()  # As `prefect deploy` does.
    assert schema == flow.parameters.model_dump_for_openapi()
    for name, field in schema["properties"].items():
        assert field["type"] in ("string", "integer", "boolean", "array", "object"), name
        if name in ("publish", "force"):
            assert field["default"] is (name == "publish")
        else:  # The form would send a default, and overrule the settings file.
            assert "default" not in field, name
            assert "Default: " in field["description"], name
    assert not validate({"history": ["rides.csv"], "as_of": None}, schema)
    assert validate({"as_of": 3}, schema)


def test_a_flow_takes_none_and_paths_and_leaves_urls_whole():
    given = {"history": ["https://example.org/rides.csv", Path("rides.csv")], "future": Path("f.csv"), "horizon": None}
    assert given.items() <= flows.predict.validate_parameters(given).items()


def test_a_forecast_run_shows_its_days_its_model_and_its_files(api):
    run = flows.run(write_days(make_city(28), 28), **QUICK)
    with get_client(sync_client=True) as client:
        artifacts = client.read_artifacts(artifact_filter=ArtifactFilter(flow_run_id={"any_": [run.run_id]}))
    shown = {artifact.description: artifact.data for artifact in artifacts}
    days = pd.read_parquet(run.outputs["daily"])
    expected = [[f"{day.datetime:%a %Y-%m-%d}", f"{day.count:,.0f}"] for day in days.itertuples()]
    assert [row[:2] for row in split_rows(shown["Rides by day"])[2:]] == expected
    assert f"MAE {run.metrics.mae:,.2f}" in shown["Model version 1"]
    files = MarkdownIt().enable("table").render(shown["Files"])
    assert all(f"<td>{run.outputs[name]}</td>" in files for name in ("report", "latest_csv", "forecast"))
    headings = [heading for text in shown.values() for row in split_rows(text)[:1] for heading in row]
    assert all(heading[0].isupper() and "_" not in heading for heading in headings)


def test_a_plan_shows_its_moves_or_else_its_targets():
    status = PLAN.assign(bikes=pd.array([2, 9, None]), move=pd.array([7, 0, None]), saved=[4.26, 0, None])
    title, table, columns, _ = select_first_moves(status)
    assert (title, split_rows(write_table(table, columns))[2:]) == ("First moves", [["a", "+7", "2", "20", "4.3"]])
    title, table, _, _ = select_first_moves(PLAN)
    assert (title, list(table["station"])) == ("Targets", ["b", "c", "a"])


def test_a_stations_name_stays_text():
    name = "a|b *c* [d](e) ![f](g) <i>h</i> `i` &amp; \\"
    _, table, columns, _ = select_first_moves(PLAN.assign(station_name=f"{name}\nwww.example.org"))
    markdown = write_table(table, columns)
    cells = [token for token in MarkdownIt().enable("table").parse(markdown) if token.type == "inline"]
    assert {part.type for cell in cells for part in cell.children} == {"text", "code_inline"}
    assert [f"{name} ", "www.example.org"] in [[part.content for part in cell.children] for cell in cells]


def test_repairs_are_counted_in_words():
    ledger = pd.DataFrame({"column": "temp", "reason": "stuck", "old": ["12.1"] * 3})
    assert count_repairs(ledger).to_numpy().tolist() == [["Temperature", "stuck at 12.1", 3]]
