"""Supervises any program from outside, by its test results and the changes that it makes."""

from headway.watch.watcher import Options, watch

__all__ = ["Options", "watch"]
