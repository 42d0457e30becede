"""Which ids are one station across files: by number, by name, by place, or by the user's table of stations."""

import pandas as pd
import pytest
from bikecast.api import Forecaster
from bikecast.schemas.errors import InputError
from made_trips import NAMES, assert_counts_trips, make_trips

OLD, NEW = (
    make_trips(150, start, seed=seed).drop(columns=["end_station_id", "end_station_name"])
    for seed, start in enumerate(["2023-05-15", "2023-05-29"])
)
BOTH = pd.concat([OLD, NEW], ignore_index=True)
START, IDS = BOTH["started_at"], BOTH["start_station_id"]
RENUMBERED = NEW.assign(start_station_id=NEW["start_station_id"] + 500)
NAME, PLACE = ["start_station_name"], ["start_lat", "start_lng"]


@pytest.mark.parametrize("without_ids", [0, 1], ids=["names first", "ids first"])
def test_a_file_with_only_names_takes_the_ids_from_another(read, without_ids):
    files = [OLD.drop(columns=PLACE), NEW.drop(columns=PLACE)]
    files[without_ids] = files[without_ids].drop(columns="start_station_id")
    assert_counts_trips(read(*files), START, IDS)


@pytest.mark.parametrize("dropped", [PLACE, NAME], ids=["by name", "by place"])
def test_a_renumbered_station_goes_on_under_its_new_id(read, dropped):
    history = read(OLD.drop(columns=dropped), RENUMBERED.drop(columns=dropped), stored=True)
    assert_counts_trips(history, START, IDS + 500)
    assert history.stations["station"].tolist() == ["511", "512", "513", "514"]
    assert any("11 is now 511" in note for note in history.notes)


def test_an_id_that_was_saved_as_a_decimal_is_the_same_id(read):
    files = (table.drop(columns=NAME + PLACE) for table in (OLD, NEW.astype({"start_station_id": float})))
    assert_counts_trips(read(*files), START, IDS)


def test_stations_that_share_a_name_and_run_at_the_same_time_stay_apart(read):
    assert_counts_trips(read(BOTH.replace({NAMES[12]: NAMES[11]})), START, IDS)


@pytest.mark.parametrize("files", [1, 2])
def test_an_id_that_is_used_again_far_away_is_another_station(read, files):
    moved = (IDS == 14) & (BOTH.index >= len(OLD))
    log = BOTH.copy()
    log.loc[moved, ["start_station_name", "start_lat"]] = ["Ivy Cross", 51.615]
    history = read(log) if files == 1 else read(log[: len(OLD)], log[len(OLD) :])
    names = history.stations.set_index("station")["name"]
    assert names["14"] == "Ivy Cross"
    assert_counts_trips(history, START, log["start_station_name"].map(dict(zip(names, names.index, strict=True))))


def test_a_station_that_is_renamed_and_moved_across_the_street_stays_one(read):
    later = NEW.replace({NAMES[14]: "Holly Park North"}).assign(start_lat=NEW["start_lat"] + 0.0005)
    assert_counts_trips(read(OLD, later), START, IDS)


def test_ids_that_all_change_with_nothing_to_link_them_are_refused():
    with pytest.raises(InputError, match=r"(?s)stations all change.*--stations.*replaces"):
        Forecaster().fit([OLD.drop(columns=NAME + PLACE), RENUMBERED.drop(columns=NAME + PLACE)])


def test_the_table_of_stations_links_ids_by_replaces_and_gives_their_names(read):
    stations = pd.DataFrame(
        {"station": [old + 500 for old in NAMES], "station_name": NAMES.values(), "replaces": [*NAMES]}
    )
    history = read(OLD.drop(columns=NAME + PLACE), RENUMBERED.drop(columns=NAME + PLACE), stations=stations)
    assert_counts_trips(history, START, IDS + 500)
    assert history.stations["name"].tolist() == list(NAMES.values())


def test_replaces_adds_up_the_counts_of_ids_that_ran_at_the_same_time(read):
    stations = "station,replaces\n11,\n12,13\n14,\n"
    assert_counts_trips(read(BOTH, stations=stations), START, IDS.replace({13: 12}))
    table = read(BOTH).counts[["datetime", "station", "count"]]
    assert_counts_trips(read(table, stations=stations), START, IDS.replace({13: 12}))


def test_replaces_that_runs_in_a_circle_is_refused(read):
    with pytest.raises(InputError, match="circle"):
        read(BOTH, stations="station,replaces\n11,12\n12,11\n")
