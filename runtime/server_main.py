"""The process that is a workspace's Prefect server: `python -m bikecast.runtime.server_main PORT KIND`.

It prints its address once it answers. It ends when its standard input closes, which happens however its owner ends.
"""

import asyncio
import gc
import os
import socket
import sys
import threading
from importlib.metadata import version
from pathlib import Path


def main(port: int, full: bool) -> None:
    threading.Thread(target=_end_with_owner, daemon=True).start()
    listener = socket.create_server(("127.0.0.1", port))
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    home = Path(os.environ["PREFECT_HOME"])
    marker, current = home / "migrated.txt", version("prefect")
    if not (marker.exists() and (home / "prefect.db").exists()):
        marker.unlink(missing_ok=True)
        for half_made in home.glob("prefect.db*"):  # SQLite does not roll back a migration that was killed.
            half_made.unlink()
    os.environ |= {
        "PREFECT_API_URL": f"{address}/api",
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": address,
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": str(not marker.exists() or marker.read_text() != current),
    }

    gc.set_threshold(100_000)  # As in the command: imports make many objects and no garbage.
    import uvicorn
    from prefect.server.api.server import create_app
    from prefect.server.database.dependencies import set_database_config

    from .database import QueuedSqlite

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            if self.started:
                marker.write_text(current)
                print(address, flush=True)
                os.dup2(2, 1)  # Nobody reads the pipe from here on.

    set_database_config(QueuedSqlite(os.environ["PREFECT_SERVER_DATABASE_CONNECTION_URL"]))
    app = create_app(ephemeral=not full, final=True)
    asyncio.run(Server(uvicorn.Config(app, log_level="warning", timeout_keep_alive=30)).serve([listener]))


def _end_with_owner() -> None:
    while os.read(0, 1024):
        pass
    os._exit(0)  # SQLite's log makes this safe, and a graceful end takes seconds.


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] == "full")
