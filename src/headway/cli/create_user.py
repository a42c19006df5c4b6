"""`headway create-user`."""

import argparse
import getpass
import sys

from headway.core.errors import InputError
from headway.core.text import printable
from headway.server import startup

_MOST_BYTES = 8_192


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("email")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--workspace", default="", metavar="NAME", help="the name of the account's new workspace")
    choice.add_argument("--reset", action="store_true", help="set a new password for an account that exists")
    parser.epilog = "The password is asked for, or is the first line of standard input."


def run(arguments: argparse.Namespace) -> int:
    startup.setup()
    startup.migrate()

    from django.conf import settings

    from headway.server.accounts import people
    from headway.server.accounts.models import User

    email, name = _checked("email", arguments.email), _checked("workspace", arguments.workspace)
    user = User.objects.filter(email=email).first()
    if user and not arguments.reset:
        raise InputError(f"{email} already has an account; --reset sets a new password for it")
    if not user and arguments.reset:
        raise InputError(f"{email} has no account")
    password = _checked("password", _read_password())
    if user:
        user.set_password(password)
        user.save(update_fields=["password"])
    else:
        people.create_account(email, password, name)
    done = "a new password" if user else "an account"
    print(printable(f"{email} has {done}. Log in at {settings.PUBLIC_URL}{settings.LOGIN_URL}"))
    return 0


def _checked(field: str, value: str) -> str:
    """By the rules of the sign-up page."""
    from django.core.exceptions import ValidationError

    from headway.server.accounts.forms import SignupForm

    try:
        return str(SignupForm.base_fields[field].clean(value))
    except ValidationError as error:
        raise InputError(f"{field}: {' '.join(error.messages)}") from None


def _read_password() -> str:
    if sys.stdin is not None and sys.stdin.isatty():
        try:
            password = getpass.getpass("Password: ")
            if getpass.getpass("Again: ") != password:
                raise InputError("the two passwords differ")
        except EOFError:
            raise InputError("no password was given") from None
        return password
    data = sys.stdin.buffer.read(_MOST_BYTES) if sys.stdin else b""
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("the password on standard input is not UTF-8 text") from None
    if not (password := text.partition("\n")[0].removesuffix("\r")):
        raise InputError("give the password as the first line of standard input, or run this in a terminal")
    return password
