"""The last cell of each line of a plan, which holds all that must be exact. See docs/plan-format.md."""

import base64
import hashlib
import json
import math
import re
import statistics
import struct
import zlib
from contextlib import suppress
from dataclasses import asdict, replace

import numpy as np

from activereg.arrays import Array
from activereg.designs.history import Batch, History
from activereg.samplers.balanced import Reserve
from activereg.saving import decoded, encoded
from activereg.tables.recipes import Recipe
from activereg.tables.table import listed

VERSION = 2
COLUMN = "activereg"
RESTART = "To keep the labels and start afresh, run select with --restart"
NO_HISTORY = History((), np.zeros(0, int))
LONGEST_OPTIONS = 1000  # characters that are repeated on every line

Stamp = re.Match[str]
_STAMP = re.compile(
    r"(?P<body>v[12]/row=(?P<row>\d{1,15})/batch=(?P<batch>\d{1,9})"
    r"(/weight=(?P<weight>[0-9a-f]{16})(/twin=(?P<twin>\d{1,15})/twin_weight=(?P<share>[0-9a-f]{16}))?)?"
    r"/next=(?P<next>\d{1,15})/(model|options=(?P<options>[\w=-]*)/record)=(?P<piece>[\w=-]*))"
    r"/plan=(?P<digest>[0-9a-f]{16})"
)


def make_stamps(batches: dict[int, int], recipe: Recipe, history: History) -> dict[int, str]:
    """Return each row's stamp. The record is shared out among them, and each has the options."""
    record = _packed({"recipe": asdict(recipe), "history": encoded(history)})
    defaults, chosen = asdict(Recipe()), asdict(replace(recipe, columns=[], rows=0, checksums={}))
    options = _packed({name: value for name, value in chosen.items() if value != defaults[name]})
    if len(options) > LONGEST_OPTIONS:
        options = ""
    rows, size = sorted(batches), math.ceil(len(record) / len(batches))
    bodies = []
    for place, row in enumerate(rows):
        following, piece = rows[(place + 1) % len(rows)], record[place * size : (place + 1) * size]
        start = f"v{VERSION}/row={row}/batch={batches[row]}"
        bodies.append(f"{start}/next={following}/options={options}/record={piece}")
    digest = _digest(bodies)
    return {row: f"{body}/plan={digest}" for row, body in zip(rows, bodies, strict=True)}


def parse(cell: str) -> Stamp | None:
    """Return a stamp's fields, or None if the cell is no stamp."""
    if (version := re.match(r"v(\d{1,3})/", cell)) and int(version[1]) > VERSION:
        raise ValueError(f"the plan has format version {version[1]}, which needs a later activereg")
    return _STAMP.fullmatch(cell)


def read_record(stamps: list[Stamp], source: str, restart: bool) -> tuple[Recipe, History]:
    """Return what a plan's stamps hold. A `restart` takes only what is left of the recipe, if anything."""
    stamps = sorted(stamps, key=lambda stamp: int(stamp["row"]))
    rows = [int(stamp["row"]) for stamp in stamps]
    if not restart and (missing := sorted({int(stamp["next"]) for stamp in stamps} - set(rows))):
        raise ValueError(
            f"{source} has lost lines, at least those of rows {listed(missing)}: put them back, and write "
            f"failed for a run that will not be made. {RESTART}"
        )
    digest = _digest([stamp["body"] for stamp in stamps])
    if not restart and {stamp["digest"] for stamp in stamps} != {digest}:
        raise ValueError(f"{source}: its column {COLUMN!r} was edited, or mixes two plans. {RESTART}")

    record = _unpacked("".join(stamp["piece"] for stamp in stamps))
    try:
        if restart:
            options = statistics.mode([stamp["options"] or "" for stamp in stamps] or [""])
            fields = record.get("recipe", record) or _unpacked(options)
            return Recipe(**fields), NO_HISTORY
        if stamps[0]["weight"]:  # in format 1, the record is the recipe alone
            return Recipe(**record), _first_history(stamps, rows, record["rows"])
        history = decoded(record["history"])
        if not np.isin(history.chosen, rows).all():
            raise ValueError("the history is not of this plan")
        return Recipe(**record["recipe"]), history
    except (ValueError, LookupError, TypeError, AttributeError, ImportError, zlib.error) as error:
        advice = f"Clear the column {COLUMN!r}. {RESTART}"
        raise ValueError(f"{source}: its record of the model is damaged. {advice}") from error


def _first_history(stamps: list[Stamp], rows: list[int], size: int) -> History:
    """Read format 1, which has only the sampled rows' weights, as one batch. Its twin is the reserve."""
    sampled = {int(stamp["row"]): _from_hex(stamp["weight"]) for stamp in stamps if stamp["batch"] != "0"}
    twin = {int(stamp["twin"]): _from_hex(stamp["share"]) for stamp in stamps if stamp["twin"]}
    points, weights = _normalised({row: weight for row, weight in sampled.items() if weight})
    spare = {row: twin[row] for row in sorted(twin.keys() - set(rows))}
    reserve = Reserve(*_normalised(spare)) if spare else None
    return NO_HISTORY.plus(Batch.of(points, weights, 1 / size), reserve)


def _normalised(weights: dict[int, float]) -> tuple[Array, Array]:
    return np.array(list(weights), int), np.array(list(weights.values())) / sum(weights.values())


def _packed(data: dict) -> str:
    return base64.urlsafe_b64encode(json.dumps(data, separators=(",", ":")).encode()).decode()


def _unpacked(text: str) -> dict:
    with suppress(ValueError, RecursionError):
        return json.loads(base64.urlsafe_b64decode(text))
    return {}


def _from_hex(digits: str) -> float:
    return struct.unpack(">d", bytes.fromhex(digits))[0]


def _digest(bodies: list[str]) -> str:
    return hashlib.sha256("\n".join(bodies).encode()).hexdigest()[:16]
