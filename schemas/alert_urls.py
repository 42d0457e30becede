"""Which service an alert's URL names. Apprise is slow to import, so plain webhooks do without it."""

import logging
import re
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from apprise import NotifyBase

# The web addresses that Slack, Discord and Teams hand out. They need messages in their own form.
CHAT_URL = re.compile(
    r"https?://(hooks\.slack(-gov)?\.com/"
    r"|([\w-]+\.)?discord(app)?\.com/"
    r"|[\w.-]+\.(logic\.azure|powerplatform)\.[^/]+/.*/triggers/manual/)",
    re.IGNORECASE,
)


def is_webhook(url: str) -> bool:
    """Whether the URL takes bikecast's own JSON. Any other goes through Apprise."""
    return url.lower().startswith(("http://", "https://")) and not CHAT_URL.match(url)


def load_service(url: str) -> NotifyBase | None:
    """Apprise's client for the URL, or None if it cannot read it. Nothing is sent."""
    from apprise import Apprise, AppriseAsset

    logging.getLogger("apprise").propagate = False  # Its lines quote parts of the URL.
    asset = AppriseAsset(
        app_id="bikecast", app_desc="bikecast", image_url_mask="", image_url_logo="", interpret_emojis=False
    )
    return Apprise.instantiate(url, asset)


def find_url_fault(url: str) -> str | None:
    """Why no alert could go to this URL, in words that do not quote it."""
    if is_webhook(url):
        return None if _is_web_address(url) else "it is not a well-formed web address"
    if (service := load_service(url)) is None:
        return "it is neither a webhook that starts with https:// or http://, nor a whole URL of a service of Apprise"
    if url.lower().startswith("mailto") and not getattr(service, "targets", None):
        return "it names no valid e-mail address to send to"
    return None


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return url.isprintable() and parts.port != 0 and bool(re.fullmatch(r"[\w.:-]+", parts.hostname or ""))
    except ValueError:
        return False
