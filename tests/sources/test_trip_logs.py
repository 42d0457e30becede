"""Trip logs as operators publish them: each is counted rightly, at once or after one question."""

import pandas as pd
import pytest
from bikecast.schemas.errors import InputError
from following import follow, follow_question
from made_trips import assert_counts_trips, make_trips

TRIPS = make_trips()
START, END = TRIPS["started_at"], TRIPS["ended_at"]
ORIGIN, DESTINATION = TRIPS["start_station_id"], TRIPS["end_station_id"]
ORIGIN_NAME, DESTINATION_NAME = TRIPS["start_station_name"], TRIPS["end_station_name"]
SECONDS = (END - START).dt.seconds


@pytest.mark.parametrize(
    ("headers", "date", "time"),
    [
        ("Checkout Date,Checkout Time,Checkout Kiosk,Return Date,Return Time,Return Kiosk", "%m/%d/%y", "%I:%M %p"),
        (
            "CheckoutDateLocal,CheckoutTimeLocal,CheckoutKioskName,ReturnDateLocal,ReturnTimeLocal,ReturnKioskName",
            "%Y-%m-%d",
            "%H:%M:%S",
        ),
        ("Leihdatum,Leihzeit,Leihstation,Rückgabedatum,Rückgabezeit,Rückgabestation", "%d.%m.%Y", "%H:%M"),
    ],
)
def test_a_date_and_a_time_in_two_columns_are_joined(read, headers, date, time):
    cells = [START.dt.strftime(date), START.dt.strftime(time), ORIGIN_NAME]
    cells += [END.dt.strftime(date), END.dt.strftime(time), DESTINATION_NAME]
    log = pd.DataFrame(dict(zip(headers.split(","), cells, strict=True))).assign(Bike=TRIPS["bike_id"])
    assert_counts_trips(follow(read, log), START, ORIGIN_NAME)


def test_trips_without_a_time_of_day_are_refused(read):
    with pytest.raises(InputError, match="midnight"):
        read(TRIPS.assign(started_at=START.dt.date, ended_at=END.dt.date))


def test_a_log_with_unknown_headers_and_unix_times_is_asked_about_and_its_ids_are_not_summed(read):
    log = pd.DataFrame(
        {
            "bike_id": TRIPS["bike_id"],
            "city_id": 362,
            "time_start": (START - pd.Timestamp(0)).dt.total_seconds(),
            "lon_start": TRIPS["start_lng"],
            "lat_start": TRIPS["start_lat"],
            "station_id_start": ORIGIN,
            "station_id_end": DESTINATION,
            "duration": SECONDS,
            "distance": SECONDS * 3.17,
        }
    )
    assert_counts_trips(follow_question(read, log), START.dt.tz_localize("UTC"), ORIGIN)


@pytest.mark.parametrize(
    "headers",
    [
        "Viaje_Id,Usuario_Id,Genero,Año_de_nacimiento,Inicio_del_viaje,Fin_del_viaje,Origen_Id,Destino_Id",
        "Corsa,Utente,Sesso,Anno_di_nascita,Inizio_corsa,Fine_corsa,Stazione_partenza,Stazione_arrivo",
    ],
)
def test_one_answer_serves_all_months_of_a_log_in_another_language(read, headers):
    cells = [TRIPS["ride_id"], SECONDS + 3000, "F", 1960 + SECONDS % 40, START, END, ORIGIN, DESTINATION]
    log = pd.DataFrame(dict(zip(headers.split(","), cells, strict=True)))
    assert_counts_trips(follow(read, log[:120], log[120:]), START, ORIGIN)


@pytest.mark.parametrize("station", ["emplacement_pk", "borne"])
def test_an_unfamiliar_station_column_does_not_make_the_log_one_series(read, station):
    log = pd.DataFrame(
        {
            "start_date": START,
            f"{station}_start": ORIGIN,
            "end_date": END,
            f"{station}_end": DESTINATION,
            "duration_sec": SECONDS,
            "is_member": SECONDS % 2,
        }
    )
    assert_counts_trips(follow(read, log), START, ORIGIN)


def test_trips_rounded_to_the_hour_all_count_though_rows_are_alike(read):
    trips = make_trips(400, days=5)
    log = pd.DataFrame(
        {
            "Departure": trips["started_at"].dt.round("h"),
            "Return": trips["ended_at"].dt.round("h"),
            "Bike": trips["bike_id"] % 5,
            "Departure station": "00" + trips["start_station_id"].astype(str) + " " + trips["start_station_name"],
            "Return station": "00" + trips["end_station_id"].astype(str) + " " + trips["end_station_name"],
            "Membership type": "Annual",
            "Covered distance (m)": 2000,
            "Duration (sec.)": (trips["ended_at"] - trips["started_at"]).dt.seconds,
            "Stopover duration (sec.)": 0,
            "Number of stopovers": 0,
        }
    )
    assert log.duplicated(["Departure", "Return", "Bike", "Departure station", "Return station"]).any()
    assert_counts_trips(follow(read, log), log["Departure"], log["Departure station"])


def test_a_row_against_the_given_order_of_day_and_month_is_quarantined(read):
    trips = make_trips(start="2024-01-01", days=12)
    log = trips[["ride_id", "start_station_id"]].assign(started_at=trips["started_at"].dt.strftime("%d/%m/%Y %H:%M"))
    log.loc[100, "started_at"] = "01/13/2024 09:15"
    history = read(log, day_first=True)
    assert history.quarantine["line"].tolist() == [102]
    assert_counts_trips(history, trips["started_at"].drop(100), trips["start_station_id"].drop(100))


@pytest.mark.parametrize("date", ["%d/%m/%Y", "%m/%d/%Y"])
def test_a_file_with_ambiguous_dates_takes_their_order_from_its_twin(read, date):
    trips = make_trips(start="2018-03-05")
    log = trips[["ride_id", "start_station_id"]].assign(started_at=trips["started_at"].dt.strftime(f"{date} %H:%M"))
    ambiguous = trips["started_at"] < "2018-03-12"
    assert_counts_trips(read(log[ambiguous], log[~ambiguous]), trips["started_at"], trips["start_station_id"])


def test_a_copy_of_the_trips_without_their_ids_counts_once(read):
    assert_counts_trips(follow(read, TRIPS, TRIPS.drop(columns=["ride_id", "bike_id"])), START, ORIGIN)


def in_utc(marker):
    times = {
        name: TRIPS[name].dt.tz_localize("Europe/Berlin").dt.tz_convert("UTC") for name in ("started_at", "ended_at")
    }
    return TRIPS.assign(**{name: utc.dt.strftime(f"%Y-%m-%dT%H:%M:%S{marker}") for name, utc in times.items()})


def test_a_copy_of_the_trips_in_utc_counts_once(read):
    history = read(TRIPS, in_utc("Z"), timezone="Europe/Berlin")
    assert_counts_trips(history, START.dt.tz_localize("Europe/Berlin"), ORIGIN)


def test_a_copy_of_the_trips_in_utc_that_does_not_say_so_is_refused(read):
    with pytest.raises(InputError, match="the same trips, 2 hours apart"):
        read(TRIPS, in_utc(""), timezone="Europe/Berlin")


def test_the_end_as_the_start_counts_arrivals_at_the_end_station_despite_written_settings(read):
    written = read(TRIPS).understood.columns
    assert written["station"] == "start_station_id"
    history = read(TRIPS, columns=written | {"start": "ended_at"})
    assert_counts_trips(history, END, DESTINATION)
    assert history.stations["name"].tolist() == sorted(set(DESTINATION_NAME))


def test_a_duration_is_no_time_of_day_beside_a_time_that_is_rounded_to_the_hour(read):
    hours, lasting = START.dt.floor("h"), (pd.Timestamp(0) + (END - START)).dt.time
    log = {"rent_time": hours, "rent_station": ORIGIN_NAME, "return_time": END.dt.floor("h")}
    log |= {"return_station": DESTINATION_NAME, "rent": lasting, "infodate": START.dt.date}
    history = follow_question(read, pd.DataFrame(log))
    assert history.counts.groupby("datetime")["count"].sum().loc[lambda n: n > 0].to_dict() == dict(
        hours.value_counts()
    )
