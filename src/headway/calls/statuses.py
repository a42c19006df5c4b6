"""The fields by which a tool's structured result says how the call went."""

from collections.abc import Callable

EXIT_CODE_FIELDS = ("returncode", "return_code", "exit_code", "exitCode", "exit_status")
OUTPUT_FIELDS = ("stdout", "stderr", "output")


def is_marked_failed(field: Callable[[str], object]) -> bool:
    """`field` gives the value of a field by its name, or None."""
    status = field("status")
    return (
        any(field(name) is True for name in ("is_error", "isError"))
        or any(field(name) is False for name in ("ok", "success"))
        or (isinstance(status, str) and status == "error")
    )
