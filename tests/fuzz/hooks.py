"""Loaded by schemathesis, which by itself sends no mail and no NDJSON."""

from contextlib import suppress

with suppress(ImportError):  # pytest imports every module, and only the fuzz extra has it
    import schemathesis

    schemathesis.serializer.alias(["message/rfc822", "application/x-ndjson"], "text/plain")
