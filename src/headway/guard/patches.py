"""Reads a patch for the files that it names."""

from collections.abc import Iterator

from headway.guard.model import REMOVE, WRITE, Access


def patch_accesses(patch: str) -> Iterator[Access]:
    """The files that a unified diff or an `apply_patch` envelope changes."""
    previous = ""
    for line in patch.split("\n"):
        header, _, path = line.strip().partition(": ")
        if header in ("*** Add File", "*** Update File", "*** Delete File", "*** Move to"):
            yield Access(REMOVE if header == "*** Delete File" else WRITE, path.strip())
        elif line.startswith("+++ ") and previous.startswith("--- "):
            for side, prefix in ((previous, "a/"), (line, "b/")):
                yield Access(WRITE, side[4:].partition("\t")[0].strip().strip('"').removeprefix(prefix))
        previous = line
