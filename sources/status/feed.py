"""Ask a live GBFS feed. Its addresses may hold a key, so no message or log line names them."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import httpx
import pandas as pd

from ...schemas.errors import InputError, ServiceError
from ...schemas.findings import Finding
from .gbfs import MOST_BYTES, list_feeds, parse_document, read_information, read_snapshot, read_zone

DEADLINE_SECONDS = 15  # For each document, however slowly it trickles in.
THREAD_NAME = "gbfs"
DESCRIPTIONS = {"station_information": read_information, "system_information": read_zone}


@dataclass(frozen=True)
class FeedAnswer:
    snapshot: pd.DataFrame  # Status in UTC, under the feed's ids.
    ttl: float  # Seconds, or NaN.
    descriptions: dict[str, bytes] = field(default_factory=dict)  # Those of DESCRIPTIONS that could be read.
    cautions: list[str] = field(default_factory=list)  # On the others.


def fetch_feed(address: str, with_descriptions: bool) -> FeedAnswer:
    """Raises ServiceError if there is no status to be had."""
    logging.getLogger("httpx").addFilter(_is_other_request)
    with ThreadPoolExecutor(1, THREAD_NAME) as pool:  # The caller's thread may have an event loop of its own.
        try:
            return pool.submit(asyncio.run, _fetch_feed(address, with_descriptions)).result()
        except InputError as error:
            raise ServiceError(str(error)) from None


def describe_feed_fault(fault: str, mend: str = "Check `gbfs_url`, and that the feed is up.") -> Finding:
    done = "Without a report from the last two hours, the forecast has no stock and the plan no moves."
    return Finding(id="feed", kind="status", seen=f"The live feed cannot be used. {fault}", done=done, mend=mend)


async def _fetch_feed(address: str, with_descriptions: bool) -> FeedAnswer:
    async with httpx.AsyncClient(follow_redirects=True, timeout=None) as client:
        feeds = list_feeds(parse_document("gbfs.json", await _download(client, "gbfs.json", address)))
        content = await _download(client, "station_status", feeds.get("station_status"))
        status = parse_document("station_status", content)
        answer = FeedAnswer(read_snapshot(status, latest=time.time()), status.ttl)
        if answer.snapshot.empty:
            raise InputError("station_status: no station reports its bikes.")
        for name, check in DESCRIPTIONS.items() if with_descriptions else ():
            try:
                check(parse_document(name, content := await _download(client, name, feeds.get(name))))
                answer.descriptions[name] = content
            except InputError as error:
                answer.cautions.append(str(error))
    return answer


async def _download(client: httpx.AsyncClient, name: str, address: str | None) -> bytes:
    """Cut off where it is too large to be parsed."""
    if address is None:
        raise InputError(f"{name}: the feed's gbfs.json does not list it.")
    if not address.lower().startswith(("http://", "https://")):
        raise InputError(f"{name}: its address does not start with https:// or http://.")
    content = bytearray()
    try:
        async with asyncio.timeout(DEADLINE_SECONDS), client.stream("GET", address) as response:
            if not response.is_success:
                raise InputError(f"{name}: the answer is HTTP {response.status_code}.")
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > MOST_BYTES:
                    break
    except TimeoutError:
        raise InputError(f"{name}: no full answer within {DEADLINE_SECONDS} seconds.") from None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, ExceptionGroup) as error:  # The last for a port past 65535.
        raise InputError(f"{name}: no answer ({type(error).__name__}).") from None
    return bytes(content)


def _is_other_request(record: logging.LogRecord) -> bool:
    """httpx logs the whole address of each request."""
    return not (record.threadName or "").startswith(THREAD_NAME)
