"""`python -m headway.demo` is `python -m headway demo`."""

import runpy
import sys

sys.argv.insert(1, "demo")
runpy.run_module("headway", run_name="__main__")
