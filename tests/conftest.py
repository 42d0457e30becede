import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("PUBLIC_DATA_DIR")
    if not folder:
        pytest.skip("PUBLIC_DATA_DIR is not set")
    return Path(folder).resolve()
