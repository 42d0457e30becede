import os
from pathlib import Path

import pytest
from hypothesis import settings
from webhook import Webhook

# As the command does: the tests already fill the cores, and more threads would spin against each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"  # Without keys, an S3 client would ask the cloud's metadata address.

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("PUBLIC_DATA_DIR")
    if not folder:
        pytest.skip("PUBLIC_DATA_DIR is not set")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def own_settings(monkeypatch):
    """No test reads the settings of the person who runs it."""
    for name in [name for name in os.environ if name.startswith("BIKECAST_") or name == "PREFECT_API_URL"]:
        monkeypatch.delenv(name)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def prefect_server(tmp_path_factory):
    from bikecast.runtime.server import take_server
    from bikecast.store.formats import create_workspace

    with take_server(create_workspace(tmp_path_factory.mktemp("server")), port=0, full=False) as server:
        yield server


@pytest.fixture
def api(prefect_server, folder, monkeypatch):
    """A real Prefect server as the user's own, for flows in this process and for commands."""
    from bikecast.runtime.client import connect

    for name, value in prefect_server.variables.items():
        monkeypatch.setenv(name, value)
    with connect(prefect_server):
        yield prefect_server


@pytest.fixture
def webhook():
    with Webhook() as hook:
        yield hook


@pytest.fixture
def site():
    from servers import Site

    with Site() as site:
        yield site


@pytest.fixture
def postgres():
    from servers import make_postgres

    return make_postgres()


@pytest.fixture
def bucket():
    from servers import Bucket

    return Bucket()
