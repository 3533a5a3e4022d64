"""Raw mail, read without the traces that a spam filter leaves in it."""

from riskrace.records.mail.features import Mail, read_mail

__all__ = ["Mail", "read_mail"]
