"""The journal: one SQLite file that every agent on the machine writes to."""

from headway.journal.database import Journal

__all__ = ["Journal"]
