"""Memory maps, sparse matrices and Dask arrays give the results of the array in memory."""

import tracemalloc

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from loopback import local_cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

import activereg as ar

ROWS = 20_000


@pytest.fixture(scope="module")
def X():
    """An intercept, an offset, a sorted category of 30 levels and a column of zeros."""
    rng = np.random.default_rng(0)
    levels = np.eye(30)[np.sort(rng.integers(30, size=ROWS))]
    return np.column_stack([np.ones(ROWS), 1e6 + rng.normal(size=ROWS), levels, np.zeros(ROWS)])


@pytest.fixture(scope="module")
def reference(X):
    return ar.Pool(X)


def assert_same(stored, reference, X):
    pool = ar.Pool(stored)
    assert pool.rank == reference.rank
    assert_allclose(pool.leverage, reference.leverage, rtol=1e-9)
    rows = np.array([len(X) - 1, 3, 7000, 3, 0])
    assert_allclose(pool.basis(rows), reference.basis(rows), atol=1e-8)
    assert_array_equal(pool.inputs(rows), X[rows])
    assert pool.basis(rows[:0]).shape == (0, pool.rank)
    y = X[:, 1] - 1e6 + X[:, 5]
    design = ar.select(pool, 20 * pool.rank, method="leverage", rng=0)
    assert_allclose(ar.fit(design, y[design.indices], method="least_squares").predict(stored), y, atol=1e-7)


def test_the_reference_is_right(X, reference):
    levels = X[:, 2:-1]
    sizes = levels @ levels.sum(axis=0)
    x = X[:, 1] - 1e6
    within = x - levels @ (x @ levels) / sizes
    assert reference.rank == 31
    assert_allclose(reference.leverage, 1 / sizes + within**2 / (within @ within), rtol=1e-9)


STORES = {
    "fortran": np.asfortranarray,
    "frame": lambda X: pd.DataFrame(X).astype({0: int, 2: bool}),
    "csr": sparse.csr_array,
    "csc matrix": sparse.csc_matrix,
    "coo": sparse.coo_array,
    "dask": lambda X: da.from_array(X, chunks=((1, 0, 6999, 13_000), -1)),
    "dask of csr": lambda X: da.from_array(X, chunks=(9000, -1)).map_blocks(sparse.csr_array),
    "dask split by column": lambda X: da.from_array(X, chunks=(9000, 20)),
    "dask of unknown length": lambda X: da.from_array(X, chunks=(9000, -1))[da.ones(ROWS, chunks=9000) > 0],
}


@pytest.mark.parametrize("kind", STORES)
def test_any_store(kind, X, reference):
    assert_same(STORES[kind](X), reference, X)


def test_sparse_products(X, reference, monkeypatch):
    monkeypatch.setattr("activereg.spaces.matrix.MAX_DENSITY", 1)
    assert_same(sparse.csr_array(X), reference, X)


def test_a_memory_map(X, reference, tmp_path):
    np.save(tmp_path / "X.npy", X)
    assert_same(np.load(tmp_path / "X.npy", mmap_mode="r"), reference, X)


def test_a_cluster(X, reference, tmp_path):
    da.to_npy_stack(tmp_path, da.from_array(X, chunks=(4000, -1)))
    with local_cluster(2, tmp_path) as cluster, Client(cluster):
        assert_same(da.from_npy_stack(tmp_path), reference, X)


@pytest.mark.parametrize(
    "store", [np.asarray, sparse.csr_array, lambda X: da.from_array(X, chunks=(3000, -1))]
)
def test_a_blank_is_found_in_any_block(store, X):
    X = X.copy()
    X[17_001, 9] = X[19_000, 3] = np.nan
    with pytest.raises(ValueError, match="row 17001, column 9"):
        ar.Pool(store(X))


@pytest.mark.parametrize("kind", ["memory map", "thin", "thick"])
def test_no_dense_copy_is_made(kind, tmp_path):
    shape = (200_000, 60)
    X = sparse.random_array(shape, density=0.01 if kind == "thin" else 0.1, format="csr", rng=0)
    if kind == "memory map":
        np.save(tmp_path / "X.npy", X.toarray())
        X = np.load(tmp_path / "X.npy", mmap_mode="r")
    with threadpool_limits(1):
        tracemalloc.start()
        ar.Pool(X).evaluate(X, np.ones(60))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < np.prod(shape)  # an eighth of the dense bytes


def test_threads_change_no_bit_and_are_given_back(X, monkeypatch):
    monkeypatch.setattr("activereg.spaces.blocks.THREADED_WORK", 0)
    with threadpool_limits(1):
        alone = ar.Pool(X).leverage
    with threadpool_limits(2):
        before = threadpool_info()
        assert_array_equal(ar.Pool(X).leverage, alone)
        assert threadpool_info() == before


def test_a_masked_cell_inside_a_dask_array_is_refused_by_row():
    X = np.random.default_rng(0).random((500, 3))
    X[321, 1] = -9999
    for masked in (
        da.from_array(np.ma.masked_equal(X, -9999), 100),
        da.ma.masked_equal(da.from_array(X), -9999),
    ):
        with pytest.raises(ValueError, match="row 321, column 1"):
            ar.Pool(masked)


def test_a_dask_data_frame_is_refused_with_the_remedy():
    frame = dd.from_pandas(pd.DataFrame({"a": [1.0, 2, 3]}), npartitions=1)
    with pytest.raises(ValueError, match="to_dask_array"):
        ar.Pool(frame)
