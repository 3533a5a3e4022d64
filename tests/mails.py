"""Generated mail, and what filters and mailboxes do to it."""

from datetime import UTC, datetime, timedelta
from email.utils import format_datetime


def date(minute):
    return format_datetime(datetime(2024, 3, 1, tzinfo=UTC) + timedelta(minutes=minute))


def mail(number=0, body="Shall we meet at noon?\nFrom there we can walk.\n", **changes):
    """A keyword sets the header of that name, or removes it if None."""
    headers = {
        "From": "Ann <ann@example.org>",
        "To": "bob@example.com",
        "Subject": "Lunch on Friday",
        "Date": date(number),
        "Message_ID": f"<{number}@example.org>",
    } | changes
    head = "".join(f"{name.replace('_', '-')}: {value}\n" for name, value in headers.items() if value is not None)
    return f"{head}\n{body}".encode()


def multipart(*parts, boundary="cut", **headers):
    body = "".join(f"--{boundary}\n{part}\n" for part in parts) + f"--{boundary}--\n"
    return mail(body=body, Content_Type=f'multipart/mixed; boundary="{boundary}"', **headers)


def reported(raw, kind=b"message/rfc822"):
    """As SpamAssassin's `report_safe` delivers spam."""
    return (
        b"Received: from localhost by mx.example.com\n\twith SpamAssassin (version 4.0.1);\n\t%b\n"
        b"From: Ann <ann@example.org>\nSubject: *****SPAM***** Lunch\nX-Spam-Flag: YES\nMIME-Version: 1.0\n"
        b'Content-Type: multipart/mixed; boundary="----------=_65E1.AB"\n\n'
        b"This is a multi-part message in MIME format.\n\n------------=_65E1.AB\nContent-Type: text/plain\n\n"
        b"This looks like spam (9.1 points).\n\n------------=_65E1.AB\n"
        b"Content-Type: %b; x-spam-type=original\nContent-Transfer-Encoding: 8bit\n\n%b\n------------=_65E1.AB--\n\n"
    ) % (date(9999).encode(), kind, raw)
