"""Commands that hand another command to an interpreter, a container or another machine."""

import os

from headway.guard.families import DATABASE_PROGRAMS
from headway.guard.model import UNKNOWN, Invocation
from headway.shell.wrappers import SHELLS, program_name, split_options

_CONTAINER_TOOLS = ("docker", "docker-compose", "podman", "podman-compose", "nerdctl", "kubectl", "oc", "heroku")
_SCRIPTS = ("manage.py", "artisan", "console", "rails", "rake")
_PACKAGE_RUNNERS = ("yarn", "pnpm", "bun")
_HOOK_ENTRY = ("/headway/hosts/entry.py", f"{UNKNOWN}/hosts/entry.py")
_SSH_VALUED = "-b -c -D -E -e -F -i -J -L -l -m -O -o -p -R -S -W -w"


def program_of(word: str) -> str:
    """`/usr/bin/python3.12`, `prisma@latest` and `mkfs.ext4` are `python`, `prisma` and `mkfs`."""
    name = program_name(word).removesuffix(".exe")
    if name.startswith(("python", "pypy", "pip")) and name.rstrip("0123456789.") in ("python", "pypy", "pip"):
        return "pip" if name.startswith("pip") else "python"
    if name.startswith(("mkfs.", "newfs_")):
        return "mkfs"
    return "headway" if name.startswith("headway.") else name.partition("@")[0]


def launched(command: Invocation) -> tuple[str, ...]:
    """The tool behind `python -m TOOL`, `php artisan` or `yarn TOOL`; empty if there is none."""
    program, arguments = command.program, command.arguments
    if program in ("python", "php", "ruby"):
        operands, options = split_options(arguments, "-W -X -c -d")
        if "-m" in options or (operands and program_name(operands[0]) in _SCRIPTS):
            return operands
        if operands and os.path.normpath(os.path.join(command.cwd, operands[0])).endswith(_HOOK_ENTRY):
            return ("headway", "hook", *operands[2:])
    elif program == "uv" and arguments[:2] == ("tool", "run"):
        return ("uvx", *arguments[2:])
    elif program == "headway" and arguments[:1] == ("watch",) and "--" in arguments:
        return arguments[arguments.index("--") + 1 :]
    elif program in _PACKAGE_RUNNERS:
        operands, _ = split_options(arguments, "-F -C --filter --cwd --dir")
        if operands[:1] == ("workspace",):
            operands = operands[2:]
        if operands[:1] in (("exec",), ("dlx",), ("x",)):
            return split_options(operands[1:])[0]
        if operands and operands[0] in (*DATABASE_PROGRAMS, "rimraf", "cdk", "serverless", "sls", "sst", "wrangler"):
            return operands
    elif program == "tmux" and arguments[:1] in (("new",), ("new-session",), ("new-window",)):
        return ("sh", "-c", arguments[-1])
    elif program == "git" and arguments[:2] == ("submodule", "foreach"):
        return ("eval", *split_options(arguments[2:])[0])
    return ()


def in_container(program: str, arguments: tuple[str, ...]) -> tuple[str, ...]:
    """The shell or database tool that `docker exec` or its like starts. Others harm only the container."""
    if program in _CONTAINER_TOOLS:
        started = False
        for at, word in enumerate(arguments):
            name = program_of(word)
            if started and (name in SHELLS or name in DATABASE_PROGRAMS):
                return arguments[at:]
            started = started or word in ("exec", "run")
    return ()


def over_ssh(arguments: tuple[str, ...]) -> tuple[str, ...]:
    operands, _ = split_options(arguments, _SSH_VALUED)
    command, _ = split_options(operands[1:], _SSH_VALUED)
    return ("sh", "-c", " ".join(command)) if command else ("sh",)
