"""Turns raw calls and results into events. Raw text goes no further than this package."""
