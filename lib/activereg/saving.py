"""Save models as JSON that holds data only. docs/model-format.md describes it."""

import base64
import dataclasses
import json
import math
import os
import re
import zlib
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import numpy as np

from activereg.files import replacing

FORMAT, VERSION = "activereg model", 1
_TYPE = re.compile(r"((?:spaces|samplers|designs|fitting|tables)(?:\.[a-z_]+)+)\.(\w+)")


class Saved:
    """An object that a saved model may hold. By default it is a dataclass, and its fields are saved."""

    def saved_fields(self) -> dict[str, Any]:
        """Return what `restored` needs: arrays, numbers, text, containers and other saved objects."""
        dataclass: Any = self
        return {
            field.name: getattr(self, field.name) for field in dataclasses.fields(dataclass) if field.init
        }

    @classmethod
    def restored(cls, fields: dict[str, Any]) -> Self:
        """Rebuild the object from its saved fields."""
        return cls(**fields)


def save(model: Saved, path: str | os.PathLike[str]) -> None:
    """Write a model to a file, whole or not at all. It replaces an earlier model, and no other file."""
    text = json.dumps({"format": FORMAT, "version": VERSION, "model": encoded(model)}, allow_nan=False)
    refuse_other_files(path)
    with replacing(path) as draft:
        draft.write_text(text, encoding="ascii")


def refuse_other_files(path: str | os.PathLike[str]) -> None:
    """Raise a ValueError if the file holds anything but a saved model."""
    if Path(path).is_file():
        with open(path, "rb") as file:
            start = file.read(100)
        if start and FORMAT.encode() not in start:
            raise ValueError(f"saving to {path} would overwrite a file that is not a saved model")


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model that `Model.save` or ``activereg fit --save`` wrote. The file cannot run code."""
    try:
        record = json.loads(Path(path).read_bytes())
        if record["format"] != FORMAT:
            raise ValueError(f"its format is {record['format']!r}")
        if record["version"] <= VERSION:
            return decoded(record["model"])
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ImportError,
        RecursionError,
        zlib.error,
    ) as error:
        raise ValueError(f"{path} is not a saved model, or is damaged: {str(error)[:200]}") from error
    raise ValueError(f"{path} has format version {record['version']}, which needs a later activereg")


def encoded(value: Any) -> Any:
    """Return a value as JSON's own types."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        data = base64.b64encode(zlib.compress(value.tobytes(), 1)).decode()
        return {"array": data, "dtype": value.dtype.str, "shape": list(value.shape)}
    if isinstance(value, Saved):
        module = type(value).__module__.removeprefix("activereg.")
        fields = {name: encoded(field) for name, field in value.saved_fields().items()}
        return {"type": f"{module}.{type(value).__name__}", "fields": fields}
    if isinstance(value, list):
        return [encoded(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": [encoded(item) for item in value]}
    if isinstance(value, dict):
        return {"dict": [[encoded(key), encoded(item)] for key, item in value.items()]}
    raise ValueError(f"a model that holds a {type(value).__name__} cannot be saved")


def decoded(value: Any) -> Any:
    """Undo `encoded`."""
    if isinstance(value, list):
        return [decoded(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "float" in value:
        return float(value["float"])
    if "array" in value:
        data = zlib.decompress(base64.b64decode(value["array"]))
        return np.frombuffer(data, value["dtype"]).reshape(value["shape"]).copy()
    if "tuple" in value:
        return tuple(decoded(value["tuple"]))
    if "dict" in value:
        return dict(decoded(value["dict"]))
    return _saved_type(value["type"]).restored(
        {name: decoded(item) for name, item in value["fields"].items()}
    )


def _saved_type(name: str) -> type[Saved]:
    if parts := _TYPE.fullmatch(name):
        found = getattr(import_module(f"activereg.{parts[1]}"), parts[2])
        if issubclass(found, Saved):
            return found
    raise ValueError(f"it names the unknown type {name!r}")
