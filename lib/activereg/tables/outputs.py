"""Write results only where nothing that a person wrote would be lost."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from activereg.files import defused, file_digest, replacing
from activereg.tables.reading import PARQUET, WORKBOOKS

log = logging.getLogger(__name__)


def check_path(path: Path, option: str, others: Sequence[Path]) -> None:
    """Refuse a path that cannot be written as text or a picture, or that is one of the command's others."""
    if path.suffix.lower() in WORKBOOKS | PARQUET | {".gz", ".bz2", ".zip", ".zst", ".xz"}:
        raise ValueError(f"{option} {path}: that format is not written. Tables are written as .csv")
    if not path.parent.is_dir():
        raise ValueError(f"{option} {path}: there is no folder {path.parent}")
    if path.exists() and not path.is_file():
        raise ValueError(f"{option} {path} is not a regular file")
    for other in others:
        if path.resolve() == other.resolve() or (path.exists() and other.exists() and path.samefile(other)):
            raise ValueError(f"{option} {path} would overwrite {other}, which this command also uses")


def check_outputs(outputs: dict[str, Path], inputs: Sequence[Path]) -> None:
    """Refuse, before any work is done, the paths that `writing` would. They are given by option."""
    others = list(inputs)
    for option, path in outputs.items():
        check_path(path, option, others)
        _refuse_other_files(path)
        others.append(path)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a draft that then replaces `path`, if that is new or exactly as it was last written here.

    No look at a file's shape could tell an edited cell, so its SHA-256 is kept in a hidden file beside it.
    """
    with replacing(path) as draft:
        yield draft
        _refuse_other_files(path)
        digest = file_digest(draft)
    with replacing(_receipt(path)) as draft:
        draft.write_text(digest)


def _refuse_other_files(path: Path) -> None:
    if not path.exists() or not path.stat().st_size:
        return
    if not _receipt(path).is_file() or _receipt(path).read_bytes() != file_digest(path).encode():
        raise ValueError(
            f"this would overwrite {path}, which is not as activereg left it. Name another file, or delete it"
        )


def _receipt(path: Path) -> Path:
    real = path.resolve()
    return real.with_name(f".{real.name}.sha256")


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write predictions as CSV, with blanks for NaN, and with no text that a spreadsheet would run."""
    log.info(f"writing {path}")
    columns = {}
    for name, cells in table.items():
        if cells.dtype == "str" and (risky := cells.str.contains(r"^[^0-9A-Za-z]")).any():
            cells = cells.mask(risky, cells[risky].map(defused))
        columns[defused(str(name))] = pa.array(cells, from_pandas=True)
    is_plain = all(name.replace(" ", "_").isidentifier() for name in columns)
    options = pyarrow.csv.WriteOptions(quoting_header="none" if is_plain else "needed", batch_size=1 << 14)
    with writing(path) as draft:
        pyarrow.csv.write_csv(pa.table(columns), draft, options)
