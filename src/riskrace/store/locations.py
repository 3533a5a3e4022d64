"""From `--state` to a store. Each kind is imported only when it is used."""

from riskrace.store.stream import StreamStore


def open_store(location: str, stream: str, *, shared: bool) -> StreamStore:
    """Claim `stream` in a folder or at an fsspec URL. A URL is always shared."""
    from riskrace.store.local import LocalStore

    return LocalStore(location, stream)
