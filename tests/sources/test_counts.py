"""Tables of counts: their shapes, their repeats and their clocks."""

import re

import numpy as np
import pandas as pd
import pytest
from bikecast.schemas.errors import InputError
from hypothesis import given
from hypothesis import strategies as st

NEW_YORK = "America/New_York"
EAST, WEST = np.arange(48) % 7 + 1, np.arange(48) % 5 + 2


def table(start="2024-01-01", periods=48, freq="h", **columns):
    return pd.DataFrame({"datetime": pd.date_range(start, periods=periods, freq=freq), **columns})


def counts(history):
    return history.counts["count"].tolist()


def account(history):
    line = next(note for note in history.notes if "rows read" in note)
    return [int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", line)]


def test_file_that_ends_later_wins_then_the_later_name(read):
    history = read(table("2024-01-02", count=2), table(count=1), stored=True)
    assert counts(history) == [1] * 24 + [2] * 48
    assert any("disagree on 24 counts; a.csv wins" in note for note in history.cautions)
    assert account(history) == [96, 72, 24, 0]
    assert set(counts(read(table(count=1), table(count=2)))) == {2}


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(4, 30)), min_size=1, max_size=3), st.randoms())
def test_overlapping_exports_count_once(read, spans, random):
    whole = table(periods=70, freq="15min", count=np.arange(70))
    files = [whole[first : first + size].sample(frac=1, random_state=random.randrange(99)) for first, size in spans]
    history, distinct = read(*files), pd.concat(files).drop_duplicates()
    assert counts(history) == distinct.groupby(distinct["datetime"].dt.floor("h"))["count"].sum().tolist()
    assert account(history)[:2] == [sum(map(len, files)), len(distinct)]


def test_hour_repeated_with_other_weather_is_one_hour(read):
    history = read("datetime,count,weather\n2024-01-01 08:00,5,Mist\n2024-01-01 08:00,5,Rain\n2024-01-01 09:00,7,Clear")
    assert counts(history) == [5, 7]
    assert history.weather["weather"].tolist() == [3, 1]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("2024-01-05 00:00,-3", "negative"),
        ("2024-01-05 00:00,2.5", "not a whole number"),
        ("2024-01-05 00:00,many", "not a number"),
        ("2024-01-05 00:00,n/a", "no count"),
        ("2102-01-01 00:00,3", "far from"),
        ("0201-01-01 00:00,3", "far from"),
        ("2024-02-30 00:00,3", "not a date"),
        ("2024-01-01 05:00,9", "another count"),
    ],
)
def test_one_bad_row_is_quarantined(read, row, reason):
    head, *body = table(count=1).to_csv(index=False).splitlines()
    history = read("\n".join([head, body[0], row, *body[1:]]), timezone=NEW_YORK, stored=True)
    assert counts(history) == [1] * 48
    assert history.quarantine[["file", "line", "text"]].to_numpy().tolist() == [["a.csv", 3, row]]
    assert reason in history.quarantine["reason"][0]
    assert account(history) == [49, 48, 0, 1]


def test_many_bad_rows_stop_the_reading(read):
    with pytest.raises(InputError, match=r"(?s)a.csv: 3 of 48 rows.*line 2, column `count`: '-1'.*--column count="):
        read(table(count=[-1] * 3 + [1] * 45))


def test_long_outage_is_no_misreading(read):
    history = read(table(count=[None] * 20 + [1] * 28, temp=np.arange(48) / 2))
    assert (len(history.counts), len(history.weather)) == (28, 48)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"temp": 1.5, "casual": 1, "registered": 2}, {}, "no `count` column"),
        ({"station": "a", "in": 1, "out": 2, "both_all": 3}, {}, "--column count=both_all"),
        ({"temp": 1.5, "a": 1, "b": 2}, {}, r"--column 'count=a\|b'"),
        ({"a": EAST, "b": WEST, "Total": 2 * EAST + WEST}, {}, "`Total` looks like a total"),
        ({"Bridge": EAST + WEST, "Bridge east": EAST}, {}, "`Bridge` looks like a total"),
        ({"count": 1}, {"columns": {"count": "rides"}}, "no column `rides`"),
        ({"count": 1}, {"columns": {"cuont": "count"}}, "Did you mean count"),
        ({"count": 1, "casual": 1}, {"inputs": ("casual",)}, "cannot be inputs"),
    ],
)
def test_doubt_is_an_error(read, columns, options, message):
    with pytest.raises(InputError, match=f"(?s){message}"):
        read(table(**columns), **options)


def test_station_ids_stay_text(read):
    ids = ["007", "5379.1", "5379.10", "7", "<script>", "=1+1", "NA"]
    rows = "".join(f"2024-01-01 08:00,{station},1\n" for station in [*ids[:5], "'=1+1", "NA"])
    assert read("datetime,station,count\n" + rows).stations["station"].tolist() == ids


def test_column_for_each_station(read):
    history = read(table(Pier=EAST, Park=[None] * 8 + [2] * 40, Unused=None), stored=True)
    sums = history.counts.groupby("station")["count"].agg(["sum", "size"])
    assert sums.T.to_dict("list") == {"Park": [80, 40], "Pier": [EAST.sum(), 48]}
    assert counts(read(table(a=1, b=2, temp=3.5), columns={"count": "*"})) == [1, 2] * 48


def test_total_beside_its_parts_counts_once(read):
    assert counts(read(table(Bridge=EAST + WEST, East=EAST, West=WEST, status=0))) == (EAST + WEST).tolist()
    panel = read(table(Pier=EAST, Park=WEST, Mall=EAST**2, Total=EAST + WEST + EAST**2))
    assert panel.stations["station"].tolist() == ["Mall", "Park", "Pier"]
    sites = read(table(A=EAST + WEST, A_in=EAST, A_out=WEST, B_in=EAST**2, B_out=WEST**3, B=EAST**2 + WEST**3))
    assert sites.stations["station"].tolist() == ["A", "B"]


def test_later_column_takes_over_from_a_failed_loop(read):
    early = np.arange(48) < 30
    loops = {"West": np.where(early, WEST, None), "Total": EAST + WEST * early, "West 2": np.where(early, None, WEST)}
    assert counts(read(table(East=EAST, **loops))) == (EAST + WEST).tolist()


def test_file_for_each_counter(read):
    assert read(table(Pier=1), table(Park=2)).stations["station"].tolist() == ["Park", "Pier"]
    assert "station" not in read(table(Pier=1), table("2024-01-03", Renamed=2)).counts


def test_missing_quarter_is_not_a_quiet_hour(read):
    history = read(table(periods=14, freq="15min", count=1).drop(5))
    assert counts(history) == [4, 3, 4, 2]
    assert history.counts["flag"].tolist() == ["", "partial", "", "partial"]


def test_counters_may_differ_in_step(read):
    quarters, hours = table(periods=96, freq="15min", station="a", count=1), table(periods=24, station="b", count=4)
    history = read(pd.concat([quarters, hours]))
    assert set(counts(history)) == {4} and set(history.counts["flag"]) == {""}
    both = read(quarters.drop(columns="station"), table(count=4))
    assert counts(both) == [4] * 48


def test_steps_from_a_minute_to_a_day(read):
    assert counts(read(table(periods=120, freq="min", count=1))) == [60, 60]
    assert counts(read(table(periods=16, freq="3h", count=1))) == [8, 8]
    days = read(table("2024-03-08", 5, "D", count=9), table("2024-03-13", 1, count=9), timezone=NEW_YORK).counts
    assert days["datetime"].dt.hour.tolist() == [0] * 6 and set(days["flag"]) == {""}
    with pytest.raises(InputError, match="7 days apart"):
        read(table(freq="7D", count=1))
    with pytest.raises(InputError, match="files of one kind"):
        read(table(freq="D", count=1), table(count=1))


def test_hole_stays_a_hole(read):
    assert len(read(table(periods=100, count=1).drop(range(20, 56))).counts) == 64


def test_closed_hours_keep_their_count(read):
    history = read(table(periods=2, count=[4, 0], **{"Functioning Day": ["Yes", "No"]}))
    assert history.counts[["count", "flag"]].to_numpy().tolist() == [[4, ""], [0, "closed"]]


@pytest.mark.parametrize(("day", "hours"), [("2024-03-10", 23), ("2024-11-03", 25)])
@pytest.mark.parametrize("freq", ["h", "15min"])
@pytest.mark.parametrize("way", ["local", "newest first", "twice", "offsets", "utc"])
def test_clock_change(read, day, hours, freq, way):
    instants = pd.date_range(pd.Timestamp(day) - pd.Timedelta(days=1), periods=288, freq=freq, tz=NEW_YORK)
    truth = pd.DataFrame({"datetime": instants, "count": np.arange(288) % 50})
    local = truth.assign(datetime=instants.tz_localize(None))
    ways = {"local": local, "newest first": local[::-1], "twice": pd.concat([local, local]), "offsets": truth}
    found = read(ways.get(way, truth.assign(datetime=instants.tz_convert("UTC"))), timezone=NEW_YORK).counts
    expected = truth.set_index("datetime")["count"].resample("h").sum()
    assert found["datetime"].tolist() == expected.index.tolist()
    assert found["count"].tolist() == expected.tolist()
    assert (found["datetime"].dt.strftime("%Y-%m-%d") == day).sum() == hours


def test_one_row_for_the_repeated_hour_and_one_in_the_skipped(read):
    autumn = table("2024-11-03", 4, count=[1, 2, 3, 4])
    for content in (autumn, pd.concat([autumn, autumn])):
        found = read(content, timezone=NEW_YORK).counts
        assert found["datetime"].dt.strftime("%H%z").tolist() == ["00-0400", "01-0400", "02-0500", "03-0500"]
    spring = read(table("2024-03-10", 4, count=[1, 2, 3, 3], temp=[1.0, 2, 3, 4]), timezone=NEW_YORK)
    assert counts(spring) == [1, 2, 6]
    assert spring.weather["temp"].tolist() == [1, 2, 4]


def test_offsets_without_a_zone_keep_the_clock_and_the_total(read):
    instants = pd.date_range("2024-11-03", periods=4, freq="h", tz=NEW_YORK)
    found = read(pd.DataFrame({"datetime": instants, "count": 1})).counts
    assert found["datetime"].dt.tz is None and found["count"].tolist() == [1, 2, 1]


@pytest.mark.parametrize("name", ["clean.csv", "clean.parquet"])
def test_clean_table_reads_back(read, write, name):
    sites = [
        table("2024-11-02", station=id_, name=id_, count=EAST, temp=WEST / at) for at, id_ in ((2, "07"), (3, "7"))
    ]
    first = read(pd.concat(sites).rename(columns={"name": "station_name"}).assign(open=[0, 1] * 48), timezone=NEW_YORK)
    joined = first.counts.merge(first.weather.rename(columns={"site": "station"}))
    again = read(write(joined.assign(station_name=joined["station"]), name), timezone=NEW_YORK, stored=True)
    for kind in ("counts", "weather", "stations"):
        pd.testing.assert_frame_equal(getattr(again, kind), getattr(first, kind))


def test_understood_settings_read_the_same(read):
    content = "Date,Hr,Rentals,Wind (mph),Mood\n13/01/2024,8,5,10,good\n13/01/2024,9,6,12,bad\n"
    history = read(content)
    assert history.understood.columns == {
        "datetime": "Date",
        "hour": "Hr",
        "count": "Rentals",
        "windspeed": "Wind (mph)",
    }
    assert history.understood.day_first is True
    assert "a.csv: ignored Mood" in history.notes
    again = read(content, **history.understood.model_dump())
    assert again.counts.equals(history.counts) and again.weather.equals(history.weather)


def test_station_that_is_the_total_counts_once(read):
    rows = [table(station=name, count=count) for name, count in (("a", EAST), ("b", WEST), ("Total", EAST + WEST))]
    history = read(pd.concat(rows), stored=True)
    assert history.stations["station"].tolist() == ["a", "b"]
    assert account(history) == [144, 96, 48, 0]


def test_hours_across_the_columns_are_not_stations(read):
    with pytest.raises(InputError, match="hours of the day"):
        read(table(freq="D", **{f"{hour:02}:00": EAST * hour for hour in range(24)}))


def test_parquet_of_any_types(read, write):
    odd = table(count=pd.array([None] + [1] * 47, "Int64"), station=7, holiday=True, temp=None, shape=b"\xff")
    history = read(write(odd.set_index("datetime").tz_localize("Asia/Kolkata"), "odd.parquet"), stored=True)
    assert (len(history.counts), history.understood.timezone) == (47, "Asia/Kolkata")
    assert history.stations["station"].tolist() == ["7"]


@pytest.mark.parametrize(("step", "rows"), [("h", 24), ("h", 720), ("D", 7), ("D", 90)])
def test_one_row_that_is_dated_weeks_after_the_rest_is_set_aside(read, step, rows):
    times = pd.date_range(end="2024-03-31", periods=rows, freq=step)
    table = pd.DataFrame({"time": [*times, pd.Timestamp("2024-04-26")], "count": 3})
    history = read(table)
    assert (history.counts["datetime"].max(), len(history.quarantine)) == (times[-1], 1)


@pytest.mark.parametrize(
    ("tail", "cut_off"),
    [("2024-03-03 00:0", True), ("2024-03-03 00:00,A", True), ("2024-03-03 00:00,A,1", False), ("Source: city", False)],
)
def test_a_file_that_ends_within_a_row_is_known_as_cut_off(read, tail, cut_off):
    table = pd.DataFrame({"time": pd.date_range("2024-03-01", periods=48, freq="h"), "station": "A", "count": 3})
    [export] = read(table.to_csv(index=False) + tail).exports
    assert (export.cut_off, export.in_order) == (cut_off, cut_off)
