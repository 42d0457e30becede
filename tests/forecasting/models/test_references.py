import numpy as np
import pandas as pd
import pytest
import skops.io
from bikecast.forecasting.models.baseline import LastWeek
from bikecast.forecasting.models.forests import Forest, LogForest
from bikecast.schemas.errors import InputError
from bikecast.schemas.tables import Forecast, Importance, Prediction
from cities import make_city, make_request
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor

MODELS = [LastWeek(), Forest(n_estimators=5), LogForest(n_estimators=5)]


def test_last_week_follows_the_wall_clock_and_skips_what_is_unknown_or_flagged():
    city = make_city(22, 2, start="2023-02-20", zone="America/New_York")
    target = city.target
    peak = target[(target["datetime"].dt.hour == 8) & (target["datetime"].dt.day_of_week == 0)]
    target.loc[peak.index[5], "flag"] = "excluded"
    model = LastWeek().fit(city.features, target[: 21 * 48 - 2])
    assert model.predict(city.features, make_request(peak[6:]))["count"].tolist() == peak["count"].iloc[[4, 3]].tolist()


def test_the_log_forest_is_the_notebooks_on_the_inputs_that_are_there():
    city = make_city(14)
    inputs = city.features[["holiday", "workingday", "temp", "humidity", "windspeed", "year", "hour", "dayofweek"]]
    notebook = RandomForestRegressor(5, max_features=0.7, random_state=42)
    notebook.fit(inputs[:300], np.log1p(city.counts["count"][:300]))
    model = LogForest(5, max_features=0.7).fit(city.features, city.target[:300])
    forecast = model.predict(city.features, make_request(city.counts[300:]))
    for name in ("count", "p50", "geometric"):
        np.testing.assert_allclose(forecast[name], np.expm1(notebook.predict(inputs[300:])))


def test_a_forest_takes_typical_weather_where_it_has_none_and_says_so():
    city = make_city(28)
    model = Forest(10).fit(city.features, city.target[:504])
    features = city.features
    features.loc[624:, ["temp", "humidity"]] = np.nan
    outlook = model.outlook(features, make_request(city.counts[504:]))
    assert outlook.rows["flag"].tolist() == [""] * 120 + ["typical_weather"] * 48
    assert outlook.daily["flag"].tolist() == [""] * 5 + ["typical_weather"] * 2
    assert outlook.rows["count"][120:].sum() == pytest.approx(city.expected[624:].sum(), rel=0.3)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("daily", [False, True])
def test_a_panel_is_forecast_in_the_order_asked_and_adds_up(model, daily):
    city = make_city(21, 4, zone="Europe/Berlin", daily=daily)
    late = city.counts["datetime"] >= pd.Timestamp("2023-03-20", tz="Europe/Berlin")
    model = clone(model).fit(city.features, city.target[~late & (city.counts["station"] != "S003")])
    request = make_request(city.counts[late][::-1])
    outlook = model.outlook(city.features, request.assign(closed=request["station"] == "S000"))
    rows = Prediction.validate(outlook.rows)
    assert rows[["datetime", "station"]].equals(request[["datetime", "station"]])
    assert rows.groupby("station")["flag"].agg(set).tolist() == [{"closed"}, {""}, {""}, {"new_station"}]
    assert (rows.groupby("station")["count"].sum() > 0).tolist() == [False, True, True, True]
    for totals in (outlook.system, outlook.daily):
        assert Forecast.validate(totals)["count"].sum() == pytest.approx(rows["count"].sum())
    assert len(outlook.daily) == 7
    assert Importance.validate(model.importance())["share"].sum() == pytest.approx(1)


@pytest.mark.parametrize("model", MODELS)
def test_fitted_state_survives_skops(model):
    city = make_city(8, 2)
    model, request = clone(model).fit(city.features, city.target), make_request(city.counts)
    saved = skops.io.dumps(model)
    loaded = skops.io.loads(saved, trusted=skops.io.get_untrusted_types(data=saved))
    pd.testing.assert_frame_equal(loaded.predict(city.features, request), model.predict(city.features, request))


@pytest.mark.parametrize("model", MODELS)
def test_a_history_that_is_all_flagged_is_refused(model):
    city = make_city(2)
    target = city.target
    target.loc[:, "flag"] = "excluded"
    with pytest.raises(InputError, match="No count is left"):
        clone(model).fit(city.features, target)
