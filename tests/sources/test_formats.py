"""The same table, however it was saved."""

import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from bikecast.schemas.errors import InputError
from bikecast.sources.files import limits
from bikecast.sources.files.find import find_files
from bikecast.sources.parsing.cells import read_numbers
from bikecast.sources.parsing.dates import read_clock
from hypothesis import given
from hypothesis import strategies as st

TIMES = pd.date_range("2024-01-12 20:00", periods=30, freq="h", unit="us")
TABLE = pd.DataFrame(
    {"datetime": TIMES, "station": "Münster Süd", "count": np.arange(30) * 100, "temp (°C)": np.arange(30) / 4 - 2}
)
CLEAN = TABLE.to_csv(index=False)
HEAD, *BODY = CLEAN.splitlines()


def lines(*rows):
    return "\n".join(rows) + "\n"


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def dated(pattern):
    return TABLE.assign(datetime=TIMES.strftime(pattern))


def grouped(mark):
    return TABLE.assign(count=[f"{count:,}".replace(",", mark) for count in TABLE["count"]])


def workbook(**sheets):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
    return buffer.getvalue()


SAVED = {
    "semicolons and decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "thousands with commas": grouped(","),
    "thousands with points": grouped(".").to_csv(index=False, sep=";", decimal=","),
    "thousands with spaces": grouped("\u202f"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "capitals": lines(HEAD.upper(), *BODY),
    "padding": CLEAN.replace(",", " , "),
    "typographic minus": CLEAN.replace(",-", ",−"),
    "empty rows": lines("", HEAD, ",,,", *BODY[:5], "", *BODY[5:], ",,,", ""),
    "title rows": lines("Bike counts", "Date:,2024-02-01", "", HEAD, *BODY),
    "licence footer": lines(HEAD, *BODY, "", "Data from the city (CC BY 4.0), 2024"),
    "total row": lines(HEAD, *BODY, "Total,,43500,"),
    "header again": lines(HEAD, *BODY[:9], HEAD, *BODY[9:]),
    "units row": lines("datetime,station,count,temp", ",-,-,°C", *BODY),
    "short header": lines(HEAD, *(f"{row},7," for row in BODY)),
    "newest first": TABLE[::-1],
    "exported twice": pd.concat([TABLE, TABLE]),
    "day first": dated("%d/%m/%Y %H:%M"),
    "month first, AM and PM": dated("%m/%d/%Y %I:%M:%S %p"),
    "two-digit years": dated("%d.%m.%y %H:%M"),
    "two-digit years first": dated("%y-%m-%d %H:%M"),
    "month names": dated("%a, %b %d, %Y %I:%M %p"),
    "compact": dated("%Y%m%d%H"),
    "date and hour": dated("%Y-%m-%d").assign(hour=TIMES.hour),
    "date and hour ending": dated("%Y-%m-%d").assign(hour=TIMES.hour + 1),
    "date and time": dated("%d-%b-%Y").rename(columns={"datetime": "Date"}).assign(Time=TIMES.strftime("%I:%M %p")),
    "year, month, day": TABLE.iloc[:, 1:].assign(year=2024, month=1, day=TIMES.day, hour=TIMES.hour),
    "Excel serials": TABLE.assign(datetime=((TIMES - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)).round(6)),
    "some fractions": CLEAN.replace("01:00:00", "01:00:00.250").replace("03:00:00", "02:59:59.997"),
    "unknown time header": TABLE.rename(columns={"datetime": "Messbeginn"}),
    "unnamed time column": lines(HEAD.removeprefix("datetime"), *BODY),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped({"a.csv": lines(HEAD, *BODY[:9]), "b/b.csv": lines(HEAD, *BODY[9:]), "__MACOSX/._a.csv": "\0"}),
    "zip in zip": zipped({"inner.zip": zipped({"a.csv": CLEAN}), "README.txt": "Counts"}),
    "Parquet": TABLE.to_parquet(),
    "workbook": workbook(About=pd.DataFrame({"Note": ["Counted by loops"]}), Data=TABLE),
}


@pytest.mark.parametrize("way", SAVED)
def test_saved_another_way(read, way):
    history = read(SAVED[way])
    assert history.counts["datetime"].tolist() == TIMES.tolist()
    assert history.counts["count"].tolist() == TABLE["count"].tolist()
    assert history.counts["station"].unique().tolist() == ["Münster Süd"]
    assert history.weather["temp"].tolist() == TABLE["temp (°C)"].tolist()


@pytest.mark.parametrize(("encoding", "name"), [("cp949", "망원역 1번출구"), ("cp1252", "Hôtel"), ("cp1252", "20°C")])
def test_encoding_is_chosen_and_logged(read, encoding, name):
    history = read(f"datetime,station,count\n2024-01-01 08:00,{name},3\n".encode(encoding))
    assert history.stations["station"].tolist() == [name]
    assert encoding in history.notes[0]


def test_encoding_can_be_overruled(read):
    content = "datetime,station,count\n2024-01-01 08:00,Łódź,3\n".encode("cp1250")
    assert read(content, encoding="cp1250").stations["station"].tolist() == ["Łódź"]
    with pytest.raises(InputError, match="--encoding"):
        read(content, encoding="utf-8")


def test_unclear_day_order_needs_the_setting(read):
    content = "datetime,count\n01/02/2024 08:00,1\n01/02/2024 09:00,2\n"
    with pytest.raises(InputError, match=r"(?s)01/02/2024.*--day-first.*day_first"):
        read(content)
    assert read(content, day_first=True).counts["datetime"][0].month == 2
    assert read(content, day_first=False).counts["datetime"][0].month == 1


def test_dates_that_a_spreadsheet_half_converted_are_refused(read):
    days = pd.date_range("2024-03-01", "2024-03-20")
    cells = [f"2024-{day.day:02}-03" if day.day <= 12 else f"{day:%d/%m/%Y}" for day in days]
    with pytest.raises(InputError, match="swapped days and months"):
        read(pd.DataFrame({"date": cells, "count": 5}))


@given(
    st.lists(st.datetimes(pd.Timestamp("2001").to_pydatetime(), pd.Timestamp("2060").to_pydatetime()), min_size=1),
    st.sampled_from(["%d/%m/%Y %H:%M:%S", "%d.%m.%Y %H.%M.%S", "%B %d, %Y %I:%M:%S %p", "%Y/%m/%dT%H:%M:%S"]),
)
def test_times_read_back(times, pattern):
    clock = read_clock(pa.chunked_array([[time.strftime(pattern) for time in times]]), True, "")
    assert clock.wall[clock.codes].tolist() == [time.replace(microsecond=0) for time in times]


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_numbers_read_back(cents, marks):
    cells = [f"{value / 100:,.2f}".translate(str.maketrans(",.", marks)) for value in cents]
    assert read_numbers(pa.chunked_array([cells])).values.tolist() == [value / 100 for value in cents]


def test_lines_are_those_of_the_file(read):
    rows = [*BODY[:3], '2024-02-01 00:00,"two\nlines",1,1', "", "2024-02-01 01:00,x,1,2,5", *BODY[3:]]
    quarantine = read(lines("Title", HEAD, *rows)).quarantine
    assert quarantine[["line", "text"]].to_numpy().tolist() == [[9, "2024-02-01 01:00,x,1,2,5"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (lines(*BODY), "no header"),
        (HEAD, "header, but no rows"),
        (lines(HEAD, *BODY[:3], BODY[3].replace("Mün", '"Mün'), *BODY[4:]), "never closed"),
        (lines(HEAD, *BODY[:3], BODY[3].replace(",-", ',"-'), *BODY[4:]), "never closed"),
        (gzip.compress(CLEAN.encode())[:-20], "cut short"),
        (TABLE.to_parquet()[:-20], "cut short"),
        (SAVED["zip"][:-40], "cut short"),
        (zipped({"map.pdf": "x"}), "holds no CSV"),
        (bytes(range(256)) * 4, "not a CSV"),
        (",".join(f"c{number}" for number in range(limits.COLUMNS + 1)), "limit is 10,000"),
        ("date,count\n1950-01-01,1\n1950-01-02,1\n2024-01-01,1\n2024-01-02,1\n", "limit is 50 years"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_too_many_stations(read):
    with pytest.raises(InputError, match="limit is 20,000"):
        read(pd.DataFrame({"datetime": TIMES[0], "station": range(limits.STATIONS + 1), "count": 1}))


def test_bombs_are_refused(read):
    rows = (HEAD + "\n").encode() + (BODY[0] + "\n").encode() * 1_300_000
    for bomb in (zipped({"a.csv": rows}), gzip.compress(rows, 6)):
        with pytest.raises(InputError, match="200 times its size"):
            read(bomb)


def test_zip_is_refused_by_the_size_that_it_declares(read):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("a.csv", CLEAN)
        archive.filelist[0].file_size = 100 * limits.GB
    with pytest.raises(InputError, match=r"100\.0 GB or more, and the limit is 20 GB"):
        read(buffer.getvalue())


def test_find_files(tmp_path):
    for name in ("b.csv", "2024/a.zip", ".hidden.csv", "~$b.xlsx", "README.txt", "map.pdf", "odd[1].dat"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    tables = [tmp_path / "2024/a.zip", tmp_path / "b.csv"]
    assert find_files([tmp_path]) == find_files([tmp_path / "*", tmp_path / "b.csv"]) == tables
    assert find_files([tmp_path / "odd[1].dat"]) == [tmp_path / "odd[1].dat"]
    with pytest.raises(InputError, match="no such file"):
        find_files([tmp_path / "b.csv", tmp_path / "*.parquet"])
