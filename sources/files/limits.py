"""What a file may hold. Each limit is far above the needs of New York, with its 2,300 stations and 5 million trips a
month, and is there so that a damaged or hostile file is refused before it fills the memory."""

GB = 10**9

UNPACKED_BYTES = 20 * GB  # Of one file, with all its members.
WORKBOOK_BYTES = 1 * GB  # Unpacked. A workbook is held in memory whole.
PACKING_RATIO = 200  # Tables pack 5 to 50 times; a run of one byte packs 1,000 times.
RATIO_FREE_BYTES = 50 * 10**6  # Below this, any ratio is harmless.
MEMBERS = 10_000  # Of one archive.
COLUMNS = 10_000
STATIONS = 20_000
PARQUET_ROWS = 100_000_000  # Of one file. Parquet can pack them into a few kilobytes.
STATION_HOURS = 300_000_000  # Of a history, which is laid out as a full grid.
SPARSE_STATION_HOURS, STEPS_A_ROW = 30_000_000, 100  # A larger grid may have so many steps for each row or trip.
SHEET_CELLS = 5_000_000  # Empty ones too, beyond those that a worksheet's size accounts for.
RAGGED_ROWS = 1_000_000  # Rows with more or fewer cells than the rest, which are read one by one.
UNUSABLE_SHARE = 0.05  # Of a file's rows. More than this is a misreading, not a few bad rows.
