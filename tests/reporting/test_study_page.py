import numpy as np
import pandas as pd
import pytest
from bikecast.reporting.pages import render_study
from bikecast.reporting.study_page import compose_study_page

pytestmark = pytest.mark.filterwarnings("error")


def test_a_regression_shows_its_errors_beside_that_of_the_median(make_study):
    table = pd.DataFrame({"y": [-10.0, 0, 10, 20], "x": [1, 2, np.nan, 4], "empty": np.nan})
    page = compose_study_page(make_study(table, "y", table["y"] + [1, 1, 1, -1]))
    assert [fact.value for fact in page.facts] == ["1", "1", "10", "0"]
    assert page.opening[2].title == "25% of the predictions are too low, and 75% too high"
    model, data = page.sections
    assert [cell.text for cell in model.blocks[0].rows[0]][:5] == ["Cross-validation", "1.00", "1.00", "1.00", "–"]
    assert [block.title.split()[0] for block in data.blocks] == ["y", "x"]
    assert "Missing in 1 row." in data.blocks[1].note


def test_a_classification_shows_which_classes_are_confused(make_study):
    table = pd.DataFrame({"sick": [0, 0, 0, 1, 1], "smokes": [True, False, True, True, True]})
    page = compose_study_page(make_study(table, "sick", [0.0, 0, 0, 0, 1]))
    assert [fact.value for fact in page.facts[:3]] == ["80.0%", "50.0%", "60.0%"]
    recall, confusion = page.opening
    assert recall.title == "The hardest class is “1”: 50% of its rows are predicted right"
    assert [[cell.text for cell in row] for row in confusion.rows] == [["0", "3", "0"], ["1", "1", "1"]]
    assert [block.title for block in page.sections[1].blocks] == [
        "sick is “0” in 60% of rows",
        "smokes is “True” in 80% of rows",
    ]


def test_names_of_columns_and_classes_stay_text(make_study, read):
    table = pd.DataFrame({"<script>": ["<b>", "$x$", "비"], "$\\frac$": [1.0, 2, 3]})
    page = read(render_study(make_study(table, "<script>", table["<script>"])))
    assert "b" not in page.tags
    assert "Predicting <script> from the other columns" in page.find("h1")
    assert {"<b>", "$x$", "비"} <= set(page.find("td"))
    assert "$\\frac$ (as given)" in page.text


def test_a_wide_table_makes_a_page_of_bounded_size(make_study):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 300))).add_prefix("c")
    data = compose_study_page(make_study(table, "c299", table["c0"])).sections[1]
    assert "The first 40 of 300." in data.lead
    assert data.blocks[0].title.startswith("c299")
