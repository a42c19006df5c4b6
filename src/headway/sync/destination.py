"""A service, and the key to it."""

from hashlib import blake2b
from typing import NamedTuple


class Destination(NamedTuple):
    url: str
    key: str
    share_previews: bool = False
    hash_test_ids: bool = False

    @property
    def id(self) -> str:
        """What the journal knows it by. The key cannot be worked out from this."""
        return blake2b(f"{self.url.rstrip('/')} {self.key}".encode(), digest_size=8).hexdigest()

    def __repr__(self) -> str:
        return f"Destination({self.url!r})"  # tracebacks and error trackers print local variables
