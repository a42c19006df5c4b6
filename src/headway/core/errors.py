"""The exceptions that Headway raises on purpose."""


class HeadwayError(Exception):
    """Base of Headway's own exceptions. The message is one line, written for a person."""


class InputError(HeadwayError, ValueError):
    """A setting, argument or file that Headway cannot use. The message names the cause."""
