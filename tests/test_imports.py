"""Imports run one way, and heavy libraries load only when they are used."""

import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import activereg

PACKAGE = Path(activereg.__file__).parent
# A part imports only from those before it. Any other module is a utility, and imports none of them.
LAYERS = [
    "spaces",
    "samplers",
    "designs",
    "fitting",
    "fourier",
    "sklearn",
    "tables",
    "studies",
    "__init__",
    "runner",
    "cli",
]
STRANGERS = {
    "fitting": {"samplers"},
    "runner": {"spaces", "samplers", "designs", "fitting", "fourier"},
}
HEAVY = ["pandas", "matplotlib", "IPython", "pyarrow", "dask", "finufft", "papermill", "sklearn", "formulaic"]
HEAVY += [f"scipy.{name}" for name in ("stats", "optimize", "special", "sparse", "spatial")]


def module_name(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


def import_graph():
    """Map each module to those of ours that it imports, anywhere in its source."""
    paths = {module_name(path): path for path in PACKAGE.rglob("*.py") if path.name != "__main__.py"}
    graph = {module: set() for module in paths}
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                graph[module] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{module} has a relative import"
                names = [f"{node.module}.{alias.name}" for alias in node.names]
                graph[module] |= {name if name in paths else node.module for name in names}
    return {module: imported & paths.keys() for module, imported in graph.items()}


def loaded_by(code):
    listing = f"import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n{code}"
    return set(
        subprocess.run(
            [sys.executable, "-c", listing], capture_output=True, text=True, check=True
        ).stderr.split()
    )


def test_parts_import_only_from_earlier_parts():
    def part(module):
        return [*module.split("."), "__init__"][1]

    def layer(name):
        return LAYERS.index(name) if name in LAYERS else -1

    graph = import_graph()
    del graph["activereg.fitting.emulator.sampler"]  # the bridge from a fit back to the samplers
    edges = {(part(module), part(other)) for module, others in graph.items() for other in others}
    assert ("cli", "runner") in edges
    assert not {
        (user, used) for user, used in edges if layer(used) > layer(user) or used in STRANGERS.get(user, ())
    }


def test_the_paper_s_part_is_short_and_meets_no_batch_plan_or_kernel():
    page = (Path(__file__).parents[1] / "docs/architecture.md").read_text(encoding="utf-8")
    names = re.findall(r"^\| `(\S+\.py)`", page.split("## All parts")[0], re.MULTILINE)
    text = "".join((PACKAGE / name).read_text(encoding="utf-8") for name in names)
    assert len(names) == 6
    assert len(text.splitlines()) < 450
    assert not re.findall("(?i)batch|plan|kernel", text)


def test_no_modules_import_each_other():
    graph = import_graph()
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)


def test_the_public_names_load_only_numpy_and_scipy_linalg():
    loaded = loaded_by("from activereg import *") - loaded_by("import scipy.linalg")
    assert "activereg.spaces.pool" in loaded
    assert not loaded & set(HEAVY)


def test_help_loads_no_numerical_library():
    loaded = loaded_by("from activereg.cli import main; main(['--help'])")
    assert "activereg.cli" in loaded
    assert not loaded & {"numpy", *HEAVY}
