"""From a table's columns to a model's: formulas, blanks, shares, and the same transform on a new table."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import activereg as ar
from activereg.saving import decoded, encoded
from activereg.tables.candidates import read_candidates
from activereg.tables.features import learn_features
from activereg.tables.recipes import Recipe
from activereg.tables.relations import find_relations

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "a": RNG.uniform(1, 9, 60).round(3),
        "b": RNG.normal(size=60).round(3),
        "metal": RNG.choice(["Iron", "Tin", "Zinc"], 60),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(300, size=60), "D"),
        "k": RNG.integers(3, size=60),
    }
)


def learn(table, **options):
    """Return the features, the pool's matrix and the remarks."""
    pool = read_candidates(pd.DataFrame(table))
    recipe = Recipe().with_options(pool, **options).with_columns(pool, pool.names)
    features, _, X = learn_features(pool, recipe)
    return features, X, pool.remarks


def apply(features, table):
    new = read_candidates(pd.DataFrame(table))
    return features.matrix([column.encode(new) for column in features.columns], len(new))


def test_the_default_has_numbers_days_and_categories():
    features, X, _ = learn(TABLE[["a", "metal", "day"]])
    assert features.names == ["Intercept", "a", "day", "metal[Tin]", "metal[Zinc]"]
    days = (TABLE.day - TABLE.day.min()).dt.days
    expected = [np.ones(60), TABLE.a, days, TABLE.metal == "Tin", TABLE.metal == "Zinc"]
    np.testing.assert_array_equal(X, np.transpose(expected))


def test_a_formula_means_what_it_does_in_r():
    table = {"log": [1, 2, 3], "dose (mg)": [4, 9, 16], "kind": ["Co", "CO", "Co"]}
    features, X, _ = learn(table, formula="y ~ 0 + log(log) + I(log^2) + np.sqrt(`dose (mg)`):C(kind)")
    products = [f"sqrt(dose (mg)):C(kind)[{level}]" for level in ("CO", "Co")]
    assert features.names == ["log(log)", "I(log ** 2)", *products]
    np.testing.assert_allclose(X, [[0, 1, 0, 2], [np.log(2), 4, 3, 0], [np.log(3), 9, 0, 4]])
    assert learn(table, formula=". - kind")[0].names == ["Intercept", "log", "dose (mg)"]
    with pytest.raises(ValueError, match=r"row 0.*'log\(log - 1\)' is -inf"):
        learn(table, formula="log(log - 1)")


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I((a > 0) + (b > 0))", [0, 1, 2]),
        ("I(-(a > 0))", [0, -1, -1]),
        ("I((a > 0) - (b > 0))", [0, 1, 0]),
        ("exp(a > 0)", [1, np.e, np.e]),
        ("sqrt(2 * (b >= 1))", [0, 0, np.sqrt(2)]),
        ("I(((a > 0) + (b > 0)) == 2)", [0, 0, 1]),
        ("I((2 * (a > 0) + 2)^-1)", [0.5, 0.25, 0.25]),
        ("center(a > 0)", [-2 / 3, 1 / 3, 1 / 3]),
    ],
)
def test_a_comparison_is_the_number_0_or_1(term, expected):
    features, X, _ = learn({"a": [-1, 1, 2], "b": [-1, -1, 1]}, formula=f"0 + {term}")
    np.testing.assert_allclose(X[:, 0], expected, rtol=1e-15)
    assert "as_number" not in features.names[0]


@pytest.mark.parametrize(
    "formula",
    [
        "open('ran', 'w')",
        "I(a.to_csv('ran'))",
        "{print(1)}",
        "np.save(a)",
        "I([x for x in a])",
        "I(a * 9**9**9)",
        "I(((1 < 0 < a) + 9)**9)",
        "bs(bs(a, df=50), df=50)",
        "log(metal)",
        "a +",
        "a^2",
        "open(a) ~ b",
    ],
)
def test_a_formula_holds_only_columns_operators_and_transforms(formula, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=r"formula|no column"):
        learn(TABLE, formula=formula)
    assert not list(tmp_path.iterdir())


def test_text_that_looks_like_code_is_only_text():
    name = "print(1)` + exit() + `"
    assert learn({name: [1, 2]}, formula=".")[0].names == ["Intercept", name]
    names = learn({"x": [1, 2, 3, 5], "c": ["a", "column_0:[b]"] * 2}, formula="x * c")[0].names
    assert names == ["Intercept", "x", "c[column_0:[b]]", "x:c[column_0:[b]]"]


def test_a_column_may_be_named_like_a_term():
    table = {"0": [1, 2, 4], "1": [5, 3, 4], "log(0)": [7, 7, 9]}
    features, X, _ = learn(table, formula=". + log(`0`)")
    assert features.names == ["Intercept", "0", "1", "log(0)", "log(0)"]
    np.testing.assert_array_equal(X.T, [np.ones(3), *table.values(), np.log(table["0"])])


def test_too_many_columns_are_refused_by_name():
    crowded = {"x": np.arange(12_000) % 7, "town": [f"t{k % 5500}" for k in range(12_000)]}
    with pytest.raises(ValueError, match="5,500 categories of 'town'"):
        learn(crowded)
    with pytest.raises(ValueError, match="the term 'x:town'"):
        learn(crowded, formula="x + x:town")
    wide = pd.DataFrame(RNG.random((60, 30))).add_prefix("x")
    with pytest.raises(ValueError, match="degree 40 in 30 numeric columns"):
        learn(wide, degree=40)
    for formula in ["(.)^20", "*".join(f"x{k}" for k in range(30)), "poly(x0, 1000000)"]:
        with pytest.raises(ValueError, match=r"more than 5,00\d columns"):
            learn(wide, formula=formula)


MODELS = [
    {},
    {"degree": 3},
    {"formula": "poly(a, 3) + scale(b) * metal + center(day)"},
    {"formula": "0 + bs(a, df=5) + cr(b, df=4):C(k) + cc(day, df=3) + I(scale(log(a))^2) + k"},
    {"formula": "1"},
]


@pytest.mark.parametrize("options", MODELS, ids=str)
def test_a_saved_transform_gives_any_rows_the_columns_that_they_had_in_the_pool(options):
    table = TABLE.assign(b=TABLE.b.mask(TABLE.index % 9 == 0), metal=TABLE.metal.mask(TABLE.index % 7 == 0))
    features, X, _ = learn(table, **options)
    saved = decoded(json.loads(json.dumps(encoded(features))))

    @settings(max_examples=8, deadline=None, derandomize=True)
    @given(st.lists(st.integers(0, 59), min_size=1, max_size=4), st.permutations(list(table)))
    def some_rows(rows, columns):
        np.testing.assert_allclose(apply(saved, table.loc[rows, columns]), X[rows], atol=1e-12)

    some_rows()


def test_a_spline_goes_on_past_the_pool_s_range():
    features, X, _ = learn({"a": np.arange(10.0)}, formula="bs(a, df=4)")
    line = np.linalg.lstsq(X, np.arange(10.0))[0]
    np.testing.assert_allclose(apply(features, {"a": [-2.0, 12.0]}) @ line, [-2, 12])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("poly( column_0", "open( column_0", "not allowed"), ("poly(column_0, 2)", "other", "does not match")],
)
def test_a_saved_formula_is_checked_again(old, new, message):
    text = json.dumps(encoded(learn(TABLE, formula="poly(a, 2)")[0]))
    assert old in text
    with pytest.raises(ValueError, match=message):
        apply(decoded(json.loads(text.replace(old, new))), TABLE)


def test_a_blank_has_a_coefficient_of_its_own():
    features, X, _ = learn({"x": [1, None, 3, 8], "c": ["a", "a", None, "b"]})
    assert features.names == ["Intercept", "x", "c[b]", "c[(blank)]", "x[(blank)]"]
    assert X.tolist() == [[1, 1, 0, 0, 0], [1, 3, 0, 0, 1], [1, 3, 0, 1, 0], [1, 8, 1, 0, 0]]


def test_a_mostly_blank_column_may_hold_labels_and_joins_only_if_asked():
    table = {"x": [1, 2, 3, 5, 4], "y": [1.5, None, None, 2.5, None]}
    features, _, remarks = learn(table)
    assert features.names == ["Intercept", "x"]
    assert "'y': it is mostly blank. If it holds labels, name it with --target" in remarks[0]
    assert "y" in learn(table, include="y")[0].names


def shares(count, rows=300, total=1):
    return pd.DataFrame(total * RNG.dirichlet(np.ones(count), rows), columns=list("abcdefgh")[:count])


def with_gaps(table):
    return table.assign(b=table.b.mask(table.index % 50 == 0))


TEMPERATURE = RNG.uniform(-10, 40, 300)
LATTICE = pd.DataFrame([(a, b, 3 - a - b) for a in range(4) for b in range(4 - a)], columns=list("abc")) / 3
BITS = np.random.default_rng(1).integers(2, size=(300, 210))
SPARSE = np.where(np.arange(300) < 5, TEMPERATURE, np.nan)
ROUNDED = {
    "two decimals": (shares(3).round(2), {"degree": 2}, 6),
    "linear": (shares(3).round(2), {}, 3),
    "cubic": (shares(3).round(2), {"degree": 3}, 10),
    "unrounded": (shares(3), {"degree": 2}, 6),
    "percentages": (shares(3, total=100).round(2), {"degree": 2}, 6),
    "whole percentages": (shares(5, total=100).round(), {"degree": 2}, 15),
    "eight shares": (shares(8).round(2), {}, 8),
    "three digits": (shares(3).map(lambda value: float(f"{value:.3g}")), {"degree": 2}, 6),
    "single precision": (shares(3).astype("float32"), {"degree": 2}, 6),
    "a lattice of thirds": (LATTICE.round(2), {"degree": 2}, 6),
    "beside others": (shares(3).round(2).assign(t=TEMPERATURE)[list("atbc")], {"degree": 2}, 10),
    "two mixtures": (shares(3).round(2).join(shares(4).round(3).add_suffix("2")), {}, 6),
    "with blanks": (with_gaps(shares(3).round(2)), {"degree": 2}, 7),
    "Scheffé's formula": (shares(3).round(2), {"formula": "0 + (a + b + c)^2"}, 6),
    "all pairs": (shares(3).round(2), {"formula": "(a + b + c)^2 + I(c^2)"}, 6),
    "a total": ((parts := shares(3, total=9)[["a", "b"]]).assign(both=parts.a + parts.b).round(1), {}, 3),
    "beside many bits": (
        shares(3).round(2).join(pd.DataFrame(BITS).add_prefix("bit")),
        {},
        3 + BITS.shape[1],
    ),
    "beside a sparse column": (shares(3).round(2).assign(t=SPARSE), {"include": "t"}, 5),
    "pounds before kilograms": (
        pd.DataFrame({"lb": (TEMPERATURE / 0.45359).round(), "kg": TEMPERATURE.round(3)}),
        {},
        2,
    ),
    "two units": (pd.DataFrame({"c": TEMPERATURE, "f": 1.8 * TEMPERATURE + 32}).round(1), {"degree": 2}, 3),
}


@pytest.mark.parametrize("case", ROUNDED)
def test_rounding_is_no_dimension(case):
    table, options, rank = ROUNDED[case]
    features, X, _ = learn(table, **options)
    assert features.relations
    assert ar.Pool(X).rank == rank


YEARS = RNG.integers(1950, 2020, 300)
REAL = {
    "a small fourth share": (shares(3) * RNG.uniform(0.95, 1, (300, 1))).round(2),
    "a year's delay": pd.DataFrame({"start": YEARS, "end": YEARS + RNG.integers(2, size=300)}),
    "levels near a line": pd.DataFrame({"x": [0.1, 0.2, 0.4] * 9, "z": [1.0, 2.1, 3.9] * 9}),
    "two thermometers": pd.DataFrame({"c": TEMPERATURE, "d": TEMPERATURE + RNG.normal(0, 0.1, 300)}).round(1),
}


@pytest.mark.parametrize("coarse", [TEMPERATURE.round(), (TEMPERATURE / 100).round(2)])
def test_a_rounded_copy_never_displaces_the_exact_column(coarse):
    features, X, _ = learn({"coarse": coarse, "exact": TEMPERATURE.round(2)})
    np.testing.assert_array_equal(X[:, features.names.index("exact")], TEMPERATURE.round(2))


def test_few_rows_and_coarse_columns_seldom_make_a_relation_by_chance():
    found = 0
    for rng in map(np.random.default_rng, range(20)):
        alike = rng.normal(size=(12, 1)) + 0.05 * rng.normal(size=(12, 9))
        coarse = 0.1 * rng.normal(size=(12, 1)) + 0.02 * rng.normal(size=(12, 3))
        for columns in (alike.round(1).T, coarse.round(1).T):
            relations = find_relations(dict(enumerate(columns)))
            found += any(not np.allclose(columns[one.place], one.value(columns)) for one in relations)
    assert found <= 4


def test_tiny_numbers_do_not_join_a_sum_of_shares():
    tiny = pd.DataFrame(1e-4 * np.random.default_rng(0).normal(size=(300, 4))).round(8).add_prefix("t")
    features = learn(shares(3).round(2).join(tiny))[0]
    assert [features.related(relation) for relation in features.relations] == [["a", "b", "c"]]


@pytest.mark.parametrize("case", REAL)
def test_a_small_real_difference_stays(case):
    assert ar.Pool(learn(REAL[case])[1]).rank == 1 + REAL[case].shape[1]
