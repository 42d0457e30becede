"""Tables of counts in the shapes that counters and offices give them. Each ride counts once, and nothing else does."""

import numpy as np
import pandas as pd
import pytest
from bikecast.schemas.errors import InputError
from cities import make_city
from following import follow, follow_question

HOURS = pd.date_range("2023-03-06", periods=14 * 24, freq="h")


def make_rides(seed):
    return make_city(14, rides=20, seed=seed).counts["count"]


def sum_by_station(history):
    return history.counts.groupby("station")["count"].sum().to_dict()


def test_hours_with_a_start_and_an_end_are_counts_and_not_trips(read):
    bikes = make_rides(0)
    table = pd.DataFrame(
        {"start_time": HOURS, "end_time": HOURS + pd.Timedelta(hours=1), "Bike": bikes, "Pedestrian": make_rides(1)}
    )
    assert follow(read, table).counts["count"].tolist() == bikes.tolist()


@pytest.mark.parametrize("decimals", [0, 1])
def test_air_pressure_beside_the_rides_is_asked_about_and_is_no_station(read, decimals):
    rides, pressure = make_rides(0), 1013 + 8 * np.sin(np.arange(len(HOURS)) / 40)
    table = pd.DataFrame({"datetime": HOURS, "Ausleihen": rides, "Luftdruck": pressure.round(decimals)})
    history = follow_question(read, table)
    assert history.stations.empty
    assert history.counts["count"].tolist() == rides.tolist()


@pytest.mark.parametrize(
    "headers",
    ["FK_STANDORT,DATUM,VELO_IN,VELO_OUT,FUSS_IN,FUSS_OUT,OST,NORD", "site,time,bikes_in,bikes_out,ped_in,ped_out,x,y"],
)
def test_both_directions_beside_a_station_are_added_up(read, headers):
    quarters = pd.date_range("2024-05-13", periods=14 * 24, freq="15min")
    rides = {site: (make_rides(site), make_rides(site + 10)) for site in (31, 32)}
    table = pd.concat(
        pd.DataFrame(
            dict(zip(headers.split(","), [site, quarters, *both, None, None, 2_680_000 + site, 1_240_000], strict=True))
        )
        for site, both in rides.items()
    )
    assert sum_by_station(follow(read, table)) == {str(site): sum(both).sum() for site, both in rides.items()}


def test_monthly_and_yearly_totals_beside_the_days_are_not_counted_again(read, tmp_path):
    days = make_city(400, start="2023-01-01", daily=True, rides=40).counts.set_index("datetime")["count"]
    tables = {"Day": days, "Month": days.resample("MS").sum(), "Year": days.groupby(days.index.year).sum()}
    with pd.ExcelWriter(tmp_path / "hires.xlsx") as book:
        for place, (step, rides) in enumerate(tables.items()):
            title = pd.DataFrame([[f"Grand Total by {step}", rides.sum()]])
            title.to_excel(book, startrow=1, startcol=1 + 3 * place, header=False, index=False)
            rides.rename("Number of Bicycle Hires").to_excel(book, startrow=3, startcol=1 + 3 * place, index_label=step)
    assert follow(read, tmp_path / "hires.xlsx").counts["count"].tolist() == days.tolist()


def test_files_with_the_same_headers_and_hours_are_a_counter_each(read, write):
    rides = {"east_bridge": make_rides(0), "west_gate": make_rides(1)}
    files = [
        write(pd.DataFrame({"Count_Date": HOURS, "Count": counts, "OBJECTID": range(len(HOURS))}), f"{name}.csv")
        for name, counts in rides.items()
    ]
    assert sum_by_station(follow(read, *files)) == {name: counts.sum() for name, counts in rides.items()}


def test_a_dead_counter_keeps_its_own_parts_and_the_others_keep_theirs(read):
    table, totals = pd.DataFrame({"Time": HOURS}), {}
    for seed, name in enumerate(["Abbey Road", "Dock Inbound (Removed)", "Ferry Lane", "Quay Totem"]):
        north, south = (make_rides(2 * seed + side) * ("Removed" not in name) for side in (0, 1))
        table[name], table[f"{name} Cyclist North"], table[f"{name} Cyclist South"] = north + south, north, south
        totals[name] = table[name].sum()
    assert sum_by_station(read(table)) == totals


@pytest.mark.parametrize(
    "headers", ["pickups,dropoffs", "Returns,Checkouts", "Ausleihen,Umsatz", "unique_users,num_rides", "Bikes,Sunshine"]
)
def test_other_quantities_beside_the_rides_are_no_stations(read, headers):
    rides, names = make_rides(0), headers.split(",")
    columns = (make_rides(1), rides) if names[0] in ("Returns", "unique_users") else (rides, make_rides(1))
    history = follow_question(read, pd.DataFrame({"time": HOURS} | dict(zip(names, columns, strict=True))))
    assert history.stations.empty
    assert history.counts["count"].tolist() == rides.tolist()


def test_bikes_that_stand_in_docks_are_no_rides(read):
    with pytest.raises(InputError, match="no `count` column"):
        read(pd.DataFrame({"time": HOURS, "bikes_available": make_rides(0), "docks": make_rides(1)}))


def test_a_running_total_that_starts_anew_each_day_is_refused(read):
    with pytest.raises(InputError, match="running total"):
        read(pd.DataFrame({"time": HOURS, "count": (make_rides(0) + 1).groupby(HOURS.date).cumsum()}))


def test_rides_between_pairs_of_stations_are_added_up_by_origin(read):
    rides = {(start, end): make_rides(3 * start + end) for start in (1, 2, 3) for end in (1, 2, 3)}
    table = pd.concat(
        pd.DataFrame({"hour": HOURS, "origin_station": f"S{start}", "dest_station": f"S{end}", "num": counts})
        for (start, end), counts in rides.items()
    )
    totals = {f"S{start}": sum(rides[start, end].sum() for end in (1, 2, 3)) for start in (1, 2, 3)}
    assert sum_by_station(follow(read, table)) == totals


def test_numbered_quarters_of_the_day_are_times_and_no_stations(read):
    rides = make_rides(0)[: 3 * 96]
    table = pd.DataFrame({"Date": HOURS[::24][:3].repeat(96), "Time gap": [*range(1, 97)] * 3, "Count": rides})
    assert follow(read, table).counts["count"].tolist() == rides.to_numpy().reshape(-1, 4).sum(axis=1).tolist()


def test_a_file_without_a_header_is_refused_wherever_its_dates_stand(read):
    text = pd.DataFrame({"site": 1, "kind": "bikes", "time": HOURS, "n": make_rides(0)}).to_csv(header=False)
    with pytest.raises(InputError, match="no header"):
        read(text)


def test_a_row_of_descriptions_is_no_header_and_one_column_for_bikes_drops_no_other_counter(read):
    names = ["1_ALEX", "2_ORPY", "3_COBY", "4_CRTZ", "ADAWE BIKE", "ADAWE PED"]
    table = pd.DataFrame({"Date": HOURS} | {name: make_rides(seed) for seed, name in enumerate(names)})
    header, rows = table.to_csv(index=False).split("\n", 1)
    text = f"{header}\nTitle,Bridge Bikeway,River path,East canal,West canal,Crossing bikes,Crossing on foot\n{rows}"
    assert sum_by_station(follow(read, text)) == table[names[:-1]].sum().to_dict()
