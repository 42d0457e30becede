"""The SQLite database of a workspace's Prefect server, on which transactions wait for their turn.

Most of Prefect's transactions begin as readers and write later, as the one that creates a run does. If another has
written in between, SQLite fails them at once, whatever its time-out. The API then answers 503, and the UI gives up.
"""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager

from prefect.server.database.configurations import AioSqliteConfiguration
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
    ) -> AsyncGenerator[AsyncSessionTransaction, None]:
        async with asyncio.timeout(self.timeout):
            await self._turn.acquire()
        try:
            async with super().begin_transaction(session, with_for_update=True) as transaction:
                yield transaction
        finally:
            self._turn.release()
