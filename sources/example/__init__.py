"""The bundled example: Capital Bikeshare's hours of 2011, and the weather of the week after. See README.md here."""

from pathlib import Path

HISTORY: Path = Path(__file__).with_name("history.csv.gz")
FUTURE: Path = Path(__file__).with_name("future.csv")
COUNTRY = "US"
