"""The SQLite database of a workspace's Prefect server, on which transactions wait for their turn.

Most of Prefect's transactions begin as readers and write later, as the one that creates a run does. If another has
written in between, SQLite fails them at once, whatever its time-out. The API then answers 503, and the UI gives up.
"""

import asyncio
import sqlite3
import warnings
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, closing
from pathlib import Path

from prefect.server.database import provide_database_interface
from prefect.server.database.configurations import AioSqliteConfiguration
from sqlalchemy import create_engine
from sqlalchemy.exc import SAWarning
from sqlalchemy.ext.asyncio import AsyncSession, AsyncSessionTransaction


class QueuedSqlite(AioSqliteConfiguration):
    """Each transaction begins with the write lock. Reads outside a transaction never wait."""

    def __init__(self, connection_url: str) -> None:
        super().__init__(connection_url)
        # SQLite's own waiting is not in order, and those who wait in it use up the pool of connections.
        self._turn = asyncio.Lock()

    @asynccontextmanager
    async def begin_transaction(
        self, session: AsyncSession, with_for_update: bool = False
    ) -> AsyncGenerator[AsyncSessionTransaction]:
        async with asyncio.timeout(self.timeout):
            await self._turn.acquire()
        try:
            async with super().begin_transaction(session, with_for_update=True) as transaction:
                yield transaction
        finally:
            self._turn.release()


def create_database(path: Path) -> None:
    """Run Prefect's migrations in memory. Its own driver, which changes threads for each step, takes twice as long."""
    from alembic.migration import MigrationContext
    from alembic.operations import Operations
    from alembic.script import ScriptDirectory

    database, memory = provide_database_interface(), sqlite3.connect(":memory:")
    scripts = ScriptDirectory(database.orm.versions_dir, version_locations=[database.orm.versions_dir])
    with (
        create_engine("sqlite://", creator=lambda: memory).connect() as connection,
        warnings.catch_warnings(action="ignore", category=SAWarning),  # Of indexes on expressions, as Prefect does.
    ):
        options = {"target_metadata": database.Base.metadata, "transactional_ddl": True}
        context = MigrationContext.configure(connection, opts=options)
        with Operations.context(context), context.begin_transaction():
            for script in reversed(list(scripts.walk_revisions())):
                script.module.upgrade()
            context.stamp(scripts, "head")
    with closing(memory), closing(sqlite3.connect(path)) as file:
        memory.backup(file)
