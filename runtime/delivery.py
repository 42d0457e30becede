"""One message to one URL, in the form that its service needs. Users' text stays text, and no fault quotes the URL."""

import re
from urllib.parse import unquote

from ..schemas.alert_urls import is_webhook, load_service
from ..schemas.errors import ServiceError

WEBHOOK_SECONDS = 10
MIN_SECRET_CHARACTERS = 4  # Shorter parts of a URL are more likely common words than secrets.


def deliver(url: str, kind: str, subject: str, body: str) -> None:
    """Raises ServiceError unless the service has taken the message."""
    if is_webhook(url):
        _post(url, {"kind": kind, "subject": subject, "body": body, "text": f"{subject}\n{body}"})
    else:
        _notify(url, " ".join(subject.split()), body)


def name_service(url: str) -> str:
    service = None if is_webhook(url) else load_service(url)
    return "webhook" if service is None else str(service.service_name)


def _post(url: str, message: dict[str, str]) -> None:
    import httpx

    try:
        response = httpx.post(url, json=message, timeout=WEBHOOK_SECONDS)
    except Exception as error:  # Also a faulty proxy or certificate. The text may hold the URL.
        raise ServiceError(type(error).__name__) from None
    if not response.is_success:
        raise ServiceError(f"HTTP {response.status_code}")


def _notify(url: str, subject: str, body: str) -> None:
    from apprise import Apprise, NotifyFormat, NotifyType, OverflowMode
    from apprise.conversion import convert_between
    from apprise.plugins.discord import NotifyDiscord
    from apprise.plugins.slack import NotifySlack
    from apprise.plugins.workflows import NotifyWorkflows

    if (service := load_service(url)) is None:
        raise ServiceError("it is not a valid URL")
    form = NotifyFormat.TEXT
    if isinstance(service, NotifyDiscord | NotifySlack | NotifyWorkflows):
        subject, body = "", f"{subject}\n\n{body}"  # Apprise escapes their bodies, but not all their titles.
    if isinstance(service, NotifyDiscord):
        # Discord reads Markdown and mentions even in what Apprise calls text, and refuses a long message.
        form, body = NotifyFormat.MARKDOWN, convert_between(form, NotifyFormat.MARKDOWN, body)
        service.parse, service.overflow_mode = False, OverflowMode.SPLIT
    result = Apprise(service).notify(body, subject, NotifyType.WARNING, form)
    if not result:
        said = " ".join(dict.fromkeys(entry.message for entry in result.logs()))
        raise ServiceError(_redact(said, url).rstrip(".") or "the service did not take it")


def _redact(text: str, url: str) -> str:
    """Services quote the tokens, users and hosts of their URLs."""
    parts = re.split(r"[/:@?&=#,]", url.partition("://")[2])
    for part in sorted({*parts, *map(unquote, parts)}, key=len, reverse=True):
        text = text.replace(part, "***") if len(part) >= MIN_SECRET_CHARACTERS else text
    return text
