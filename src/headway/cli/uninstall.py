"""`headway uninstall`: removes the hook from a coding agent's settings."""

import argparse
import os
from contextlib import suppress

from headway.cli.install import add_host_argument
from headway.core.errors import InputError
from headway.core.places import project_root
from headway.core.text import printable
from headway.hosts import registration


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_host_argument(parser)
    parser.add_argument("--project", action="store_true", help="from this project's settings, not from yours")


def run(arguments: argparse.Namespace) -> int:
    host = arguments.host
    users, projects = (registration.settings_path(host, place) for place in (None, project_root(os.curdir)))
    path, other = (projects, users) if arguments.project else (users, projects)
    if registration.uninstall(host, path):
        print(f"Removed Headway from {printable(path)}. Recorded runs are kept.")
    else:
        print(f"Headway is not installed in {printable(path)}.")
    with suppress(InputError):
        if registration.find(host, other):
            command = f"headway uninstall {host}{'' if arguments.project else ' --project'}"
            print(f"It is still installed in {printable(other)}; `{command}` removes that.")
    return 0
