"""Readers of test results: what runners print, and JUnit XML."""

from .console import read_console
from .report import TestReport, merge

__all__ = ["TestReport", "merge", "read_console", "read_junit"]


def read_junit(data: bytes) -> TestReport:
    """Read one JUnit XML file. Raises InputError when it is empty, half-written, too large or other XML."""
    from . import junit  # hooks never need the XML parser

    return junit.read(data)
