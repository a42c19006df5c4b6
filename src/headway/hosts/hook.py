"""`headway hook HOST`: a payload on standard input, the host's own kind of answer on standard output.

The exit status is 0, or 1 with a line for the person. No host takes either for a verdict, as they do 2.
"""

import gc
import os
import sys


def run_and_exit(argv: list[str]) -> int:
    """For a process that does nothing else. Collecting garbage and tidying up would only keep the agent waiting."""
    gc.disable()
    # The sqlite3 package adds only adapters for dates to this module, and loading `datetime` for them is slow.
    sys.modules.setdefault("sqlite3", __import__("_sqlite3"))
    status = main(argv, is_last=True)
    if sys.stderr:
        sys.stderr.flush()
    os._exit(status)


def main(argv: list[str], is_last: bool = False) -> int:
    from headway.core.errors import InputError
    from headway.core.text import printable

    try:
        from headway.hosts.serving import serve

        return serve(argv, is_last)
    except Exception as error:
        if not isinstance(error, InputError) and os.environ.get("HEADWAY_RAISE_FAULTS"):
            raise
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        print(f"headway: this call was not supervised: {printable(cause)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 1
