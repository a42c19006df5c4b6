"""`headway hook HOST`: a payload on standard input, the host's own kind of answer on standard output.

The exit status is 0, or 1 with a line for the person. No host takes either for a verdict, as they do 2.
"""

import gc
import os
import sys


def main(argv: list[str]) -> int:
    # Before the imports, which are most of the work. The process is over before any garbage matters.
    gc.disable()
    from headway.core.errors import InputError
    from headway.core.text import printable

    try:
        from headway.hosts.serving import serve

        return serve(argv)
    except Exception as error:
        if not isinstance(error, InputError) and os.environ.get("HEADWAY_RAISE_FAULTS"):
            raise
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        print(f"headway: this call was not supervised: {printable(cause)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 1
    finally:
        gc.freeze()  # nor need it be looked for at exit
