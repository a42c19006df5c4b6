"""What an installed hook runs, as `python -I -S entry.py hook HOST`.

Those options keep the project's folder and PYTHONPATH from supplying modules, and skip the start-up work of `site`.
So this file has to say where Headway is.
"""

import os
import sys

if __name__ == "__main__":
    sys.path.append(os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))))
    from headway.hosts.hook import run_and_exit

    run_and_exit(sys.argv[2:])
