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
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each answer waits 40 ms between head and body.
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    home = Path(os.environ["PREFECT_HOME"])
    marker, current = home / "migrated.txt", version("prefect")
    if is_new := not (marker.exists() and (home / "prefect.db").exists()):
        marker.unlink(missing_ok=True)
        for half_made in home.glob("prefect.db*"):  # SQLite does not roll back a migration that was killed.
            half_made.unlink()
    os.environ |= {
        "PREFECT_API_URL": f"{address}/api",
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": address,
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": str(not is_new and marker.read_text() != current),
        # Automations take half a second to start, and a server that ends with its run could not see them through.
        "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": str(full),
    }

    gc.disable()  # Starting makes many objects and little garbage.
    import uvicorn
    from prefect.server.api.server import create_app
    from prefect.server.database.dependencies import set_database_config

    from .database import QueuedSqlite, create_database

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            if self.started:
                marker.write_text(current)
                gc.freeze()
                gc.enable()
                print(address, flush=True)
                os.dup2(2, 1)  # Nobody reads the pipe from here on.

    set_database_config(QueuedSqlite(os.environ["PREFECT_SERVER_DATABASE_CONNECTION_URL"]))
    if is_new:
        create_database(home / "prefect.db")
    app = create_app(ephemeral=not full)
    asyncio.run(Server(uvicorn.Config(app, log_level="warning", timeout_keep_alive=30)).serve([listener]))


def _end_with_owner() -> None:
    while os.read(0, 1024):
        pass
    os._exit(0)  # SQLite's log makes this safe, and a graceful end takes seconds.


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] == "full")
