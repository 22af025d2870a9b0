"""Write files safely: whole or not at all, and with no cell that a spreadsheet would run."""

import hashlib
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_FORMULA = re.compile(r"[\s\x00-\x1f]*[-=+@＝＋－＠]")
_SIGNED_NUMBER = re.compile(r"[-+](\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


def defused(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula. Numbers stay numbers."""
    return f"'{cell}" if _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell) else cell


def file_digest(path: Path) -> str:
    """Return a file's SHA-256, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write to; if the block succeeds, it becomes `path`.

    A symbolic link is followed, and a file that exists keeps its permissions. A write-protected
    file is refused, and so is anything that is not a regular file, such as a device.

    Examples
    --------
    >>> with replacing("notes.txt") as draft:
    ...     draft.write_text("all or nothing")
    """
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise ValueError(f"cannot write {path}: it is not a regular file")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(f"cannot write {path}: it is write-protected")
    # Beside the target, as a rename is atomic only within one file system; some writers go by the suffix.
    draft = target.with_name(f".{target.stem[:40]}.{secrets.token_hex(4)}.draft{target.suffix}")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.errno is None or str(error.filename or draft) != str(draft):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)
