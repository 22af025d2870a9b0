"""Choose which few points to label, so that least squares on them is nearly as good as on all."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from activereg import fourier as fourier
    from activereg.designs.design import Design as Design
    from activereg.designs.design import RankWarning as RankWarning
    from activereg.designs.paper import draw as draw
    from activereg.designs.paper import sparsify as sparsify
    from activereg.designs.paper import sparsify_deterministic as sparsify_deterministic
    from activereg.designs.selection import select as select
    from activereg.designs.streams import screen as screen
    from activereg.designs.streams import sparsify_stream as sparsify_stream
    from activereg.fitting.advice import labels_needed as labels_needed
    from activereg.fitting.fit import fit as fit
    from activereg.fitting.model import Model as Model
    from activereg.saving import load as load
    from activereg.spaces.polynomials import Polynomials as Polynomials
    from activereg.spaces.pool import Pool as Pool
    from activereg.studies.compare import compare as compare

# Each name loads on first use, so that the command line starts without NumPy.
_MODULES = {
    "spaces.pool": ["Pool"],
    "spaces.polynomials": ["Polynomials"],
    "designs.design": ["Design", "RankWarning"],
    "designs.paper": ["draw", "sparsify", "sparsify_deterministic"],
    "designs.streams": ["screen", "sparsify_stream"],
    "designs.selection": ["select"],
    "fitting.advice": ["labels_needed"],
    "fitting.fit": ["fit"],
    "fitting.model": ["Model"],
    "saving": ["load"],
    "studies.compare": ["compare"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = [name for name in _HOMES if name != "compare"]  # which alone needs pandas


def __getattr__(name: str) -> Any:
    if name == "fourier":
        return import_module("activereg.fourier")
    if name not in _HOMES:
        raise AttributeError(f"module 'activereg' has no attribute {name!r}")
    return getattr(import_module(f"activereg.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "fourier"]
