import gzip
import json
import zipfile
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from bikecast.forecasting.availability import measure_availability
from bikecast.schemas.errors import InputError
from bikecast.schemas.records import Span, StationMap
from bikecast.schemas.settings import InputSettings
from bikecast.schemas.tables import Availability, Stations, Stock
from bikecast.schemas.times import align
from bikecast.sources.files.frames import convert_frame
from bikecast.sources.stations.listing import read_listing
from bikecast.sources.status import slices
from bikecast.sources.status.find import find_status_files
from bikecast.sources.status.in_memory import keep, read_status
from bikecast.sources.status.linking import join_availability
from bikecast.sources.status.stock import pick_stock
from gbfs import make_document, make_information, make_status

ZONE, END = "Europe/Oslo", datetime(2024, 5, 8, 8)
NOW = align(END, ZONE).timestamp()
HEADER = "datetime,station,bikes,docks\n"


def make_span(zone=ZONE, start=datetime(2024, 3, 1), end=END, daily=False):
    return Span(align(start, zone), align(end, zone), zone, daily)


def link(files=(), listing=None, ids=("1", "2"), span=None, as_of=None, mapping=None, **facts):
    stations = ids if isinstance(ids, pd.DataFrame) else pd.DataFrame({"station": ids, **facts})
    stations = stations.reindex(columns=stations.columns.union(["name", "latitude", "longitude"]))
    stations, span = stations.astype({"name": "str", "station": "str"}), span or make_span()
    linked = read_status(
        stations, mapping or StationMap(), span, listing, files, InputSettings(), as_of, measure_availability
    )
    Stations.validate(linked.stations)
    return linked


def take(linked, origin=END, span=None, has_as_of=False):
    stock = pick_stock(linked.status, keep, span or make_span(), [origin], has_as_of)
    return None if stock is None else Stock.validate(stock).astype({"station": "str"}).set_index("station")


def list_bikes(linked, **options):
    stock = take(linked, **options)
    return None if stock is None else stock["bikes"].to_dict()


def list_capacities(linked):
    return linked.stations.set_index("station")["capacity"].dropna().to_dict()


@pytest.mark.parametrize("version", ["1.0", "2.3", "3.0"])
def test_a_feed_is_matched_by_short_name_although_an_id_collides(write, version):
    listed = {"2": ("1", 10), "b": ("2", 0), "c": ("4.10", 30), "3": ("9", 40)}
    rows = {own: {"short_name": short, "capacity": size} for own, (short, size) in listed.items()}
    information = write(make_information(rows, version), "station_information.json")
    status = write(make_status({"2": (1, 5), "b": (2, 6), "c": (3, 7), "3": (4, 8)}, NOW, version), "now.json")
    linked = link([status], information, ("1", "2", "3", "4.1"))
    assert list_bikes(linked) == {"1": 1, "2": 2, "4.1": 3}
    assert list_capacities(linked) == {"1": 10, "2": 8, "4.1": 30}
    assert "3 of 4 stations with rides (3 by short_name); it lacks 3" in linked.notes[0]

    # The ids and the listed capacities travel with the stations. The others follow the status.
    status = write(make_status({"2": (5, 5), "b": (6, 6), "c": (7, 7), "3": (8, 8)}, NOW, version), "later.json")
    later = link([status], ids=linked.stations)
    assert list_bikes(later) == {"1": 5, "2": 6, "4.1": 7}
    assert list_capacities(later) == {"1": 10, "2": 12, "4.1": 30}


def test_names_and_places_match_where_the_ids_are_unrelated(write):
    rows = {"1": {"name": "FIR  street"}, "2": {"name": "Elm Wharf"}, "3": {"name": "Mill", "lat": 60.2001, "lon": 10}}
    information = write(
        make_information({own: row | {"capacity": 10 * int(own)} for own, row in rows.items()}), "a.json"
    )
    facts = {"name": ["Elm Wharf", "Fir Street", "Far Hill", "Old Mill"], "latitude": [60, 60.1, 60.5, 60.2]}
    linked = link([], information, ("1", "2", "3", "4"), longitude=10.0, **facts)
    assert list_capacities(linked) == {"1": 20, "2": 10, "4": 30}
    assert "2 by name, 1 by place" in linked.notes[0]


def test_legacy_prefixed_and_replaced_ids_match(write):
    rows = {"a": {"legacy_id": "1", "capacity": 5}, "b": {"legacy_id": "old", "capacity": 6}}
    mapping, status = StationMap(renamed={"old": "2"}), write(f"{HEADER}{END},old,3,3\n{END},001,4,1\n")
    linked = link([status], write(make_information(rows), "a.json"), mapping=mapping)
    assert (list_capacities(linked), list_bikes(linked)) == ({"1": 5, "2": 6}, {"1": 4, "2": 3})
    prefixed = write(make_information({"city_bikes_2": {"capacity": 7}}), "a.json")
    assert list_capacities(link([], prefixed)) == {"2": 7}


def test_a_table_of_stations_wins_over_the_feed_that_links_the_ids(write):
    table = write("ID;Name;Dock_Count\n1;Elm;12\n2;Fir;\n7;No trips;9\n", "stations.csv")
    rows = {"a": {"name": "Elm", "capacity": 5}, "b": {"name": "Fir", "capacity": 6}}
    files = [
        write(make_information(rows), "station_information.json"),
        write(make_status({"a": (1, 1)}, NOW), "s.json"),
    ]
    linked = link(files, table)
    assert (list_capacities(linked), list_bikes(linked)) == ({"1": 12, "2": 6}, {"1": 1})
    with pytest.raises(InputError, match="station 2: `capacity` is 'many'"):
        link([], write("station,capacity\n1,4\n2,many\n"))


def test_a_feeds_odd_stations(write):
    old = {"last_reported": 86_400}
    changes = {"1": old, "2": {"is_installed": 0} | old, "3": {"is_renting": False}, "7": {"last_reported": NOW - 9e3}}
    stock = dict.fromkeys("1237", (4, 4)) | {"4": (-1, 3), "5": (3, -1), "6": (3, 0)}
    rows = {own: {"is_virtual_station": own == "6"} for own in stock}
    status = write(make_status(stock, NOW, changes=changes), "s.json")
    linked = link([status], write(make_information(rows), "i.json"), tuple("1234567"))
    taken = take(linked)
    assert taken["is_renting"].to_dict() == {"2": False, "3": False, "5": True, "6": True, "7": True}
    assert taken["is_returning"].tolist() == [False, True, True, True, True]
    assert list_capacities(linked) == {"2": 8, "3": 8, "7": 8}


def test_a_feed_that_has_lost_its_stations_is_as_old_as_their_last_report(write):
    frozen = make_status({"1": (1, 1)}, NOW, changes={"1": {"last_reported": NOW - 5 * 3600}})
    assert take(link([write(frozen, "s.json")])) is None
    undated = make_status({"1": (1, 1)}, NOW, changes={"1": {"last_reported": 0}})
    assert list_bikes(link([write(undated, "s.json")])) == {"1": 1}


def test_utc_beside_a_history_without_a_zone_is_placed_or_asked_about(write):
    status, span = write(make_status({"1": (1, 1)}, NOW), "s.json"), make_span(None)
    for file in (status, write(f"{HEADER}2024-05-08T06:00Z,1,1,1\n")):
        with pytest.raises(InputError, match="--timezone"):
            link([file], span=span)
        file.with_name("system_information.json").write_bytes(make_document({"timezone": ZONE}, NOW))
        assert take(link([file], span=span), span=span)["datetime"].tolist() == [END]
    local = write(f"{HEADER}2024-05-08T08:00+02:00,1,1,1\n")
    assert take(link([local], span=span), span=span)["datetime"].tolist() == [END]


def test_snapshots_in_folders_and_archives_and_a_damaged_one(tmp_path):
    snapshots = [make_status({"a": (at, 9)}, NOW - 3600 * at) for at in range(4)]
    (tmp_path / "3.json").write_bytes(b"\xef\xbb\xbf" + snapshots[3])
    (tmp_path / "2.json.gz").write_bytes(gzip.compress(snapshots[2]))
    (tmp_path / "cut.json.gz").write_bytes(gzip.compress(snapshots[0])[:50])
    with zipfile.ZipFile(tmp_path / "day.zip", "w") as archive:
        archive.writestr("may/1.json.gz", gzip.compress(snapshots[1]))
        archive.writestr("may/0.json", snapshots[0])
        archive.writestr("__MACOSX/may/._0.json", b"\0")
        archive.writestr("station_information.json", make_information({"a": {"short_name": "1"}}))
    linked = link(find_status_files([tmp_path]))
    assert linked.status.weeks[0].reports["bikes"].tolist() == [3, 2, 1, 0]
    assert "passed over 1 damaged snapshots, such as cut.json" in linked.cautions[0]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (f"{HEADER}{END},x,1,1\n", "s.csv", r"No station of the status \(x\) is one of the history's \(1, 2\)"),
        (f"datetime,station,count\n{END},1,1\n", "s.csv", "lacks `bikes`"),
        (f"{HEADER}{END},1,few,1\n", "s.csv", "line 2, column `bikes`: 'few'"),
        (f"datetime,station,bikes,is_renting\n{END},1,1,maybe\n", "s.csv", "neither yes nor no"),
        (f"{HEADER}{END},1,-1,1\n", "s.csv", "no station's bikes"),
        (make_information({"1": {}}), "s.json", "goes with --stations"),
        ("[1, 2]", "s.json", "not a GBFS document"),
        ("[" * 10**5, "s.json", "not valid JSON"),
        (json.dumps({"data": {"stations": [{"station_id": 1, "num_bikes_available": 1}]}}), "s.json", "holds a time"),
    ],
    ids=lambda value: f"{value!s:.15}",
)
def test_a_status_that_cannot_be_used_is_refused(write, content, name, message):
    with pytest.raises(InputError, match=message):
        link([write(content, name)])


def test_one_id_that_meets_by_chance_is_no_match(write):
    status = write(make_status({str(own): (1, 1) for own in range(20)}, NOW), "s.json")
    with pytest.raises(InputError, match="but for 1 whose id"):
        link([status], ids=[str(own) for own in range(19, 40)])


def test_a_table_as_people_save_it(write):
    text = "Date;Time;Station ID;Bikes available;Free docks;Renting\n28.04.2024;07:00;1;9;1;yes\n"
    text += "08.05.2024;07:30;1;3;7;no\n08.05.2024;07:30;1;3;7;no\n08.05.2024;07:45;2;4;;\n08.05.2024;07:50;2;n/a;1;1\n"
    stock = take(link([write(text)]))
    assert stock[["bikes", "is_renting"]].to_numpy().tolist() == [[3, False], [4, True]]
    assert stock["docks"].isna().tolist() == [False, True]


@pytest.mark.parametrize("name", ["s.csv", "s.csv.gz", "s.parquet"])
def test_a_large_table_is_read_in_slices(write, monkeypatch, name):
    times = pd.date_range(end=END, periods=60, freq="h")
    path = write(pd.DataFrame({"datetime": times, "station": "1", "bikes": range(60)}), name)
    for limit, size in {"LARGE_BYTES": 0, "SLICE_ROWS": 25, "SLICE_BYTES": 700}.items():
        monkeypatch.setattr(slices, limit, size)
    linked = link([path])
    assert [n for week in linked.status.weeks for n in week.reports["bikes"]] == list(range(60))
    assert f"{name} and 2 more" in linked.notes[0]


def test_a_history_without_stations_takes_a_list_but_no_status(write):
    assert link([], write("station,capacity\n1,4\n"), ()).stations.empty
    with pytest.raises(InputError, match="the history has none"):
        link([write(f"{HEADER}{END},1,1,1\n")], ids=())


def test_which_report_a_forecast_starts_from(write):
    def give(*clocks):
        return [write(HEADER + "".join(f"2024-05-08 {clock},1,{at},5\n" for at, clock in enumerate(clocks)))]

    around = give("06:10", "07:00", "07:01", "08:10", "08:20", "08:40")
    assert list_bikes(link(around)) == {"1": 2}
    assert list_bikes(link(around, as_of=END.replace(minute=25)), has_as_of=True) == {"1": 4}
    assert list_bikes(link(around), origin=END.replace(hour=7), has_as_of=True) == {"1": 1}
    assert list_bikes(link(around), origin=END.replace(hour=6)) is None  # A backtest never looks ahead.
    assert list_bikes(link(give("08:10", "09:50"))) == {"1": 1}
    assert list_bikes(link(give("05:59", "10:01"))) is None
    later = link(give("08:10"), as_of=END)
    assert later.status is None
    assert "lies after --as-of" in later.cautions[0]


@pytest.mark.parametrize(("zone", "daily"), [(ZONE, False), ("Asia/Kolkata", False), (None, True)])
def test_weeks_give_what_the_whole_status_would(zone, daily):
    random, span = np.random.default_rng(0), make_span(zone, datetime(2024, 3, 20), datetime(2024, 4, 9), daily)
    times = span.start + pd.to_timedelta(random.integers(10, 90, 600).cumsum(), "min")
    whole = pd.DataFrame({"datetime": times.as_unit("us").repeat(2), "station": pd.Categorical(["1", "2"] * 600)})
    whole = whole.assign(bikes=random.integers(0, 4, 1200), docks=2.0, is_renting=True, is_returning=True)
    shuffled = whole.sample(frac=1, random_state=0)
    linked = link([convert_frame(shuffled[:700], "a"), convert_frame(shuffled[500:], "b")], span=span)
    expected = measure_availability(whole, daily).query("datetime < @span.end")
    pd.testing.assert_frame_equal(
        Availability.validate(join_availability(linked.status, keep, span)), expected, atol=2e-3
    )
    origins = pd.date_range(align(datetime(2024, 3, 24, 22), zone), periods=5, freq="h")
    stock = pick_stock(linked.status, keep, span, list(origins), has_as_of=False)
    assert stock["bikes"].tolist() == [n for at in origins for n in whole["bikes"][whole["datetime"] <= at][-2:]]


def test_every_public_feed_is_read(public_data):
    for path in sorted((public_data / "gbfs").glob("*/station_*.json")):
        body = json.loads(path.read_text())
        rows = {str(row["station_id"]): row for row in body["data"]["stations"]}
        if "information" in path.name:
            assert read_listing(path, InputSettings())["station"].tolist() == list(rows)
            continue
        span = make_span("UTC", datetime(2020, 1, 1), pd.Timestamp(body["last_updated"], unit="s").ceil("h"))
        bikes = list_bikes(link([path], ids=tuple(rows), span=span), origin=span.end, span=span)
        assert bikes == {station: rows[station]["num_bikes_available"] for station in bikes}
        assert len(bikes) > 0.97 * len(rows)


def test_citi_bikes_feed_gives_jersey_citys_table(public_data):
    folder, span = public_data / "docks/jersey_city", make_span("America/New_York", end=datetime(2024, 3, 12, 18))
    listed = pd.read_csv(folder / "stations.csv").set_index("station")["capacity"]
    options = {"ids": tuple(listed.index), "span": span, "as_of": datetime(2024, 3, 12, 18, 30)}
    from_feed = link(find_status_files([public_data / "gbfs/citibike_2024"]), **options)
    from_table = link([folder / "status.parquet"], **options)
    taken = [list_bikes(each, origin=span.end, span=span, has_as_of=True) for each in (from_feed, from_table)]
    assert taken[0] == taken[1]
    assert list_capacities(from_feed) == listed.to_dict()


def test_reports_on_both_sides_of_the_start_all_count_and_a_closed_station_is_shut(write):
    text = "datetime,station,bikes,status\n{0:%F %R},1,5,OPEN\n{1:%F %R},1,6,OPEN\n{1:%F %R},2,7,CLOSED\n"
    stock = take(link([write(text.format(END - timedelta(minutes=5), END + timedelta(minutes=5)))]))
    assert stock[["bikes", "is_renting"]].to_numpy().tolist() == [[5, True], [7, False]]


def test_a_row_for_each_kind_of_bike_is_refused(write):
    rows = [
        f"2024-03-05 0{hour}:00,1,{kind},{hour + bikes}" for hour in range(4) for kind, bikes in (("e", 1), ("m", 9))
    ]
    with pytest.raises(InputError, match="for each kind of bike"):
        link([write("\n".join(["datetime,station,type,bikes", *rows]))])
