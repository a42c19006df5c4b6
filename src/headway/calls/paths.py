"""What a file's path says about it."""

_TEST_FOLDERS = ("test", "tests", "__tests__", "spec")
_TEST_NAMES = (".test.", ".spec.", "-spec.", "_test.", "-test.", "Test.", "Tests.", "IT.")


def is_test_file(path: str) -> bool:
    *folders, name = path.replace("\\", "/").split("/")
    if name.startswith(("test.", "tests.")) or any(part in name for part in _TEST_NAMES):
        return True
    # A folder further up may hold the whole project.
    return any(folder in _TEST_FOLDERS for folder in folders[-2:]) and folders[-1] not in ("src", "lib")
