"""A function of a user's own space, which carries that space with it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from activereg.arrays import Array
from activereg.saving import Saved


@dataclass(frozen=True)
class Member(Saved):
    """The member of a space that has these coordinates."""

    space: Any
    coordinates: Array

    def __call__(self, X: Any) -> Array:
        return self.space.evaluate(X, self.coordinates)

    def blocks(self, X: Any, inputs: Any = None) -> Iterator[Array]:
        """Yield the inputs of the points X, in one block or several."""
        yield self.space.inputs(self.space.as_points(X, "X"))
