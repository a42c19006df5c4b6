"""One writer at a time in each workspace, so that totals need no care of their own and nothing can deadlock."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction


@contextmanager
def writing(workspace_id: int) -> Iterator[None]:
    """A transaction that holds the workspace's lock. Read inside it the rows that you will save."""
    with transaction.atomic():
        # On SQLite every transaction takes the one write lock as it begins.
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT 1 FROM accounts_workspace WHERE id = %s FOR NO KEY UPDATE", [workspace_id])
        yield
