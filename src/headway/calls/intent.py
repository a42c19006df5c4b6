"""What a call sets out to do, in plain text, before anything is fingerprinted."""

from typing import NamedTuple


class Intent(NamedTuple):
    kind: str
    changes: bool = False  # it alters code, data or the environment, if it succeeds
    undoes: bool = False
    target: str = ""  # the file read or changed, the package pinned, or the folder entered
    span: tuple[int, ...] = ()  # first and last line asked for
    before: str = ""
    after: str = ""
    command: str = ""  # for a shell tool
    selection: str = ""  # what is run, without the options that only change how it prints
    shows_files: bool = False  # some of the output is the text of files, whose error messages are only quotations
    network: bool = False  # a time-out here is the network's, not a hang
    hides_status: bool = False  # the exit status is that of a later command, such as `tail`
    sleeps: bool = False  # it lets time pass on purpose
    answers_by_status: bool = False  # status 1 means "no", as with grep and diff
