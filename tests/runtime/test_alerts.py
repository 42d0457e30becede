"""Alerts as each service gets them, on loopback servers."""

import email
import email.policy
import io
import json
import logging
import re
import subprocess
import sys
import threading
from socketserver import StreamRequestHandler, TCPServer
from urllib.parse import urlsplit

import pytest
from bikecast.runtime.alerts import Alert, send_alerts
from bikecast.schemas.alert_urls import is_webhook
from bikecast.schemas.config import load_settings
from bikecast.schemas.errors import InputError
from bikecast.store.formats import create_workspace
from commands import ask, bikecast, find_free_port
from pydantic import SecretStr
from requests.adapters import HTTPAdapter
from webhook import SECRET

SLACK = "https://hooks.slack.com/services/T0001/B0001/s3cretToken"
DISCORD = "https://discord.com/api/webhooks/123456789/s3cretToken"
TRIGGER = "workflows/abc123/triggers/manual/paths/invoke?api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=s3cret"
TEAMS = [
    f"https://prod-1.westeurope.logic.azure.com:443/{TRIGGER}",
    f"https://default1.2.environment.api.powerplatform.com:443/powerautomate/automations/direct/{TRIGGER}",
]
NAME = "*Süd_1* [map](x) <b>&amp; <!channel> <at>Ann</at> @everyone {{subject}} {{name}}.csv"
ALERT = Alert(kind="failed", event="1", subject=f"bikecast: {NAME}", body=f"{NAME} is empty.\nMend it.")


class MailHandler(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                content = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.received.append(email.message_from_bytes(content, policy=email.policy.default))
            self.wfile.write(b"250 ok\r\n")


@pytest.fixture
def mailbox():
    with TCPServer(("127.0.0.1", 0), MailHandler) as server:
        server.received, server.url = [], address_mail(server.server_address[1])
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def chat(webhook, monkeypatch):
    """Apprise's requests end at the loopback server. `asked` has the addresses that they were meant for."""
    transmit, webhook.asked = HTTPAdapter.send, []

    def divert(adapter, request, **options):
        webhook.asked.append(request.url)
        request.url = webhook.url
        return transmit(adapter, request, **options | {"proxies": {}})

    monkeypatch.setattr(HTTPAdapter, "send", divert)
    return webhook


@pytest.fixture
def console():
    """What the console would show of libraries' logs. `caplog` also hears loggers that do not propagate."""
    handler = logging.StreamHandler(io.StringIO())
    logging.root.addHandler(handler)
    yield handler.stream
    logging.root.removeHandler(handler)


def address_mail(port):
    return f"mailto://127.0.0.1:{port}?from=bikecast@example.org&to=team@example.org"


def send(folder, *urls, alerts=(ALERT,)):
    return list(send_alerts(create_workspace(folder), alerts, [SecretStr(url) for url in urls]))


def read_markdown(text):
    """What Markdown shows of a text, which must hold no markup."""
    assert not re.search(r"[*_\[\]<>{}`]", re.sub(r"\\.", "", text))
    return re.sub(r"\\(.)", r"\1", text)


def test_a_webhook_gets_the_documented_json(folder, webhook):
    send(folder, webhook.url)
    text = f"{ALERT.subject}\n{ALERT.body}"
    assert webhook.received == [{"kind": "failed", "subject": ALERT.subject, "body": ALERT.body, "text": text}]


@pytest.mark.parametrize(
    "url",
    [
        "https://maker.ifttt.com/trigger/bikes/json/with/key/s3cret",
        "https://prod-1.westeurope.logic.azure.com/workflows/abc123/triggers/request/paths/invoke?sig=s3cret",
        "https://example.org/discord.com/hook",
    ],
)
def test_other_web_addresses_are_plain_webhooks(url):
    assert is_webhook(url)


def test_slack_gets_text_without_mentions(folder, chat):
    send(folder, SLACK)
    [message] = chat.received
    assert chat.asked == [SLACK]
    assert message["mrkdwn"] is False
    assert message["attachments"][0]["text"].count("&lt;b&gt;&amp;amp; &lt;!channel&gt;") == 2
    assert "<" not in json.dumps(message)


def test_discord_gets_text_without_mentions(folder, chat):
    send(folder, DISCORD)
    [message] = chat.received
    assert chat.asked == [DISCORD]
    assert read_markdown(message["content"]) == f"{ALERT.subject}\n\n{ALERT.body}"
    assert message["allowed_mentions"] == {"parse": [], "users": [], "roles": []}


def test_discord_gets_a_long_alert_in_parts(folder, chat):
    send(folder, DISCORD, alerts=[ALERT.model_copy(update={"body": "a_b.csv is empty. " * 150 + "Mend it"})])
    assert max(len(message["content"]) for message in chat.received) <= 2000
    assert chat.received[-1]["content"].endswith("Mend it")


@pytest.mark.parametrize("url", TEAMS)
def test_teams_gets_a_card_without_mentions(folder, chat, url):
    send(folder, url)
    [message], [asked] = chat.received, chat.asked
    card = message["attachments"][0]["content"]
    assert urlsplit(asked)[:3] == urlsplit(url)[:3]
    assert card["type"] == "AdaptiveCard"
    assert [read_markdown(block["text"]) for block in card["body"]] == [f"{ALERT.subject}\n\n{ALERT.body}"]
    assert "entities" not in card["msteams"]


def test_an_email_is_plain_text(folder, mailbox):
    send(folder, mailbox.url)
    [mail] = mailbox.received
    assert (mail["To"], mail["Subject"], mail.get_content_type()) == ("team@example.org", ALERT.subject, "text/plain")
    assert mail.get_content().splitlines() == ALERT.body.splitlines()


def test_a_failure_is_told_without_the_url_and_tried_again(folder, chat, console):
    chat.status = 404
    lines = send(folder, chat.url, DISCORD, "nonsense://s3cret")
    assert ["404" in line for line in lines] == [True, True, False]
    assert not re.search(f"s3cret|{SECRET}", "".join(lines) + console.getvalue())
    chat.status = 200
    for _ in range(2):
        send(folder, chat.url, DISCORD, alerts=[])
    assert len(chat.received) == 2


@pytest.mark.parametrize(
    "url",
    [
        "example.org/s3cret",
        "htps://example.org/s3cret",
        "https:///s3cret",
        "https://example.org:s3cret/hook",
        "https://example .org/s3cret",
        "https://example.org/s3cret\n",
        "https://hooks.slack.com/services/s3cret",
        "https://discord.com/api/webhooks/s3cret",
        TEAMS[0].replace("&sig=", "&x="),
        "mailtos://ann:s3cret@example.org?to=team",
    ],
)
def test_a_bad_url_is_refused_and_not_quoted(url, console):
    with pytest.raises(InputError, match="URL 2 of the setting `alert_urls`") as refusal:
        load_settings(None, {"alert_urls": ["https://example.org/hook", url]})
    assert "s3cret" not in str(refusal.value) + console.getvalue()


def test_good_urls_are_taken():
    urls = [SLACK, DISCORD, *TEAMS, "mailtos://ann:s3cret@example.org?to=team@example.org", "http://[::1]:80/hook"]
    assert len(load_settings(None, {"alert_urls": urls}).alert_urls) == len(urls)


def test_settings_with_only_webhooks_import_no_apprise():
    code = """
import sys
from bikecast.schemas.config import load_settings
load_settings(None, {"alert_urls": ["https://example.org/hook"]})
assert not {"apprise", "httpx"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_command_tries_each_url(folder, webhook, mailbox, monkeypatch):
    assert "alert_urls" in bikecast("test-alert", code=2).stderr
    monkeypatch.setenv("BIKECAST_ALERT_URLS", json.dumps([webhook.url, mailbox.url]))
    assert bikecast("test-alert").stdout.splitlines() == ["URL 1 (webhook): sent", "URL 2 (E-Mail): sent"]
    assert (webhook.kinds, len(mailbox.received)) == (["test"], 1)

    webhook.status = 500
    monkeypatch.setenv("BIKECAST_ALERT_URLS", json.dumps([webhook.url, address_mail(find_free_port()), mailbox.url]))
    told = ask("test-alert", code=1)
    assert not told["ok"]
    assert [(each["sent"], each["error"]) for each in told["alerts"]] == [
        (False, "HTTP 500"),
        (False, 'Connection error while submitting email to "***"'),
        (True, None),
    ]


def test_the_good_urls_tell_of_a_bad_one(api, webhook, monkeypatch):
    monkeypatch.setenv("BIKECAST_ALERT_URLS", json.dumps(["htps://example.org/s3cret", webhook.url]))
    done = bikecast("predict", code=2)
    assert "URL 1 of the setting `alert_urls`" in webhook.received[0]["body"]
    assert "s3cret" not in done.stderr + bikecast("logs").stdout
