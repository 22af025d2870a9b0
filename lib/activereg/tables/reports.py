"""What `select_batch` and `fit_plan` return, and how that is told to a person."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from activereg.arrays import Array
from activereg.designs.design import Design
from activereg.fitting.advice import learning_curve
from activereg.fitting.error import missed_share
from activereg.fitting.model import Model
from activereg.tables.campaign import Campaign
from activereg.tables.candidates import id_columns
from activereg.tables.fits import ResponseFit
from activereg.tables.predictions import TableModel
from activereg.tables.table import listed
from activereg.tables.values import read_column

ERRORS = {"squared": "RMSE", "absolute": "mean absolute error", "logistic": "log loss"}
EXACT = 1e-10  # an error this small beside the labels is rounding


@dataclass(repr=False)
class Batch:
    """What `select_batch` did: the `new` rows, and the whole plan's `design`."""

    campaign: Campaign
    design: Design
    new: Array
    budget: int

    @property
    def warning(self) -> str:
        """What is wrong with the plan as it stands, if anything."""
        if not self.design.has_lost_rank:
            return ""
        return _lost_rank(self.design, "its labels will not determine every coefficient")

    @property
    def next_step(self) -> str:
        """What the user does now."""
        if "blank" not in self.campaign.states:
            return "Next, run fit."
        columns = listed(list(self.campaign.responses))
        return f"Next, write a number, yes or no, or failed under {columns} on each blank line, then run fit."

    def __repr__(self) -> str:
        campaign, pool = self.campaign, self.campaign.pool
        lines = list(_model(campaign, len(self.design)))
        chose = f"Chose {len(self.new):,} new rows"
        if len(self.new) < self.budget:
            chose += f" (no more are left, of the {self.budget:,} asked for)"
        lines.append(f"{chose}. The plan has {_tally(campaign)}.")
        losses = {response.loss(campaign.plan.recipe.loss) for response in campaign.measured}
        if losses <= {"squared"} and not pool.rank_exceeds(len(self.design)):
            curve = learning_curve(pool)
            needs = " / ".join(f"{curve.labels_needed(ratio**2 - 1):,}" for ratio in (1.1, 1.05, 1.02))
            goal = "To come within 10% / 5% / 2% of the best linear fit's RMSE"
            lines.append(f"{goal}, expect {needs} labels in all.")
        return _joined(lines)


class Fit:
    """What `fit_plan` found.

    Attributes
    ----------
    responses : dict of ResponseFit
        The fit of each response, by name. If there is one, `model`, `best` and `coefficients` are its.
    table_model : TableModel
        What predicts on new tables, and is saved.
    """

    def __init__(self, campaign: Campaign) -> None:
        path, states = campaign.plan.path, campaign.states
        if blank := sorted(campaign.plan.rows[states == "blank"].tolist()):
            advice = "Write a label for each, or failed if its run is lost or will not be made"
            raise ValueError(f"{path}: no label yet for rows {listed(blank, 20)}. {advice}")
        if "labelled" not in states:
            raise ValueError(f"{path}: every run failed, so there is nothing to fit. Select more rows")
        self.campaign = campaign
        self.responses = {response.name: ResponseFit(campaign, response) for response in campaign.measured}

    @property
    def model(self) -> Model:
        """The stated linear model. It takes a row of the columns that `coefficients` names."""
        return self._only.model

    @property
    def best(self) -> Model:
        """The model behind `predictions`, whose `error` is theirs."""
        return self._only.best

    @property
    def coefficients(self) -> pd.Series:
        """The stated model's coefficients by name, in the table's own units."""
        return self._only.coefficients

    @cached_property
    def table_model(self) -> TableModel:
        campaign = self.campaign
        used = [column.name for column in campaign.features.columns]
        ids = id_columns(campaign.table, skip={*used, *campaign.plan.recipe.label_columns})
        return TableModel(campaign.features, [fit.saved for fit in self.responses.values()], ids)

    @cached_property
    def table(self) -> pd.DataFrame:
        """What ``--out`` holds: each row's number, ids, `prediction`, `low`, `high` and `linear`."""
        table = self.table_model.tabulate(self.campaign.table, self.campaign.values)
        for name, fit in zip(self.table_model.header("unrepresented"), self.responses.values(), strict=True):
            if len(fit.design.unrepresented):
                table[name] = pd.Series("yes", fit.design.unrepresented, dtype="str")
        return table

    @property
    def predictions(self) -> Array:
        """The best prediction for each row of the pool; with several responses, in a column for each."""
        columns = self.table[self.table_model.header("prediction")].to_numpy()
        return columns if len(self.responses) > 1 else columns[:, 0]

    @property
    def warning(self) -> str:
        """What is wrong with the fit, if anything: a line for each fault."""
        found = []
        for place, fit in enumerate(self.responses.values()):
            subject = f"for {fit.response.name!r}, " if len(self.responses) > 1 else ""
            if fit.design.has_lost_rank:
                effect = "some coefficients are not determined"
                if blank := self.table[self.table_model.header("prediction")[place]].isna().sum():
                    effect += f", and {blank:,} rows get no prediction"
                found.append(subject + _lost_rank(fit.design, effect))
            if count := len(fit.design.unrepresented):
                found.append(f"{subject}no label speaks for {count:,} rows, marked as unrepresented")
        return _joined(found)

    def report(self, digits: int = 7) -> str:
        """Return the model, its coefficients to at most so many digits, its errors and the advice."""
        campaign = self.campaign
        labelled = int(np.sum(campaign.states == "labelled"))
        lines = [*_model(campaign, labelled), f"Fitted to {_tally(campaign)}."]
        for response in campaign.responses.values():
            if len(campaign.responses) > 1:
                lines += ["", f"Response {response.name!r}: {response.is_measured.sum():,} labels."]
            if fit := self.responses.get(response.name):
                lines += [*_labels(fit), "", *_coefficients(fit, digits), "", *_errors(fit)]
        return _joined(lines)

    __repr__ = report

    @property
    def _only(self) -> ResponseFit:
        if len(self.responses) > 1:
            raise ValueError(f"there are several responses, {listed(list(self.responses))}: see .responses")
        return next(iter(self.responses.values()))


def _model(campaign: Campaign, labels: int) -> Iterator[str]:
    """Say how each column was understood, so that a misreading is seen."""
    features, pool, recipe = campaign.features, campaign.pool, campaign.plan.recipe
    yield f"Model: {recipe}; {pool.width:,} coefficients, on {pool.size:,} rows."
    if numbers := [column.name for column in features.columns if not (column.levels or column.origin)]:
        yield f"  numbers: {listed(numbers, 40)}"
    for column, values in zip(features.columns, campaign.values, strict=True):
        if column.levels:
            lone = [column.levels[place] for place in np.flatnonzero(np.bincount(values) == 1)]
            note = f" (one row only: {listed(lone, 4)})" if lone else ""  # often a slip of the pen
            yield f"  categories of {column.name!r}: {listed(column.levels, 8)}{note}"
        elif column.origin:
            yield f"  dates in {column.name!r}: days from {column.origin.removesuffix(' 00:00:00')}"
    if blanks := [f"{column.blanks:,} in {column.name!r}" for column in features.columns if column.blanks]:
        yield f"Blanks are modelled as missing: {', '.join(blanks)}."
        yield "If one of these columns holds labels, name it with --target."
    for relation in features.relations:
        *others, derived = names = features.related(relation)
        if set(relation.weights.values()) == {-1}:
            yield f"But for rounding, {listed(names, 8)} add up to {_figure(relation.constant)}."
        else:
            yield f"But for rounding, {derived!r} is a linear function of {listed(others, 8)}."
    if pool.rank_exceeds(labels):
        yield "There are fewer labels than dimensions, so the coefficients are shrunk and not determined."
    elif pool.rank < pool.width or features.relations:
        yield f"Some columns follow from others, so the model has rank {pool.rank:,}."
    if recipe.exclude:
        yield f"Excluded {len(campaign.excluded):,} rows: {listed(recipe.exclude, 6)}."
    yield from dict.fromkeys(campaign.table.remarks)


def _tally(campaign: Campaign) -> str:
    """Count the plan's lines by their state."""
    counts = Counter(campaign.states)
    parts = [f"{counts[state]:,} {state}" for state in ("labelled", "failed", "blank") if counts[state]]
    return f"{counts.total():,} rows: {', '.join(parts)}"


def _lost_rank(design: Design, effect: str) -> str:
    """Warn of a design that does not span its space."""
    lost = design.space.rank - design.rank
    return (
        f"the plan has rank {design.rank} but the model has rank {design.space.rank}, so {effect}. "
        f"Select {lost} or more rows, repeat a failed run, or take back an --exclude"
    )


def _labels(fit: ResponseFit) -> Iterator[str]:
    """Say how the labels were understood, if they are not plain amounts."""
    response, loss = fit.response, fit.model.loss
    no, yes = response.words or ("0", "1")
    if response.scale:
        yield f"Coefficients and errors are of {response.scale}({response.name})."
        yield "Predictions are turned back into its own units, where they are medians rather than means."
    elif loss == "absolute":
        yield "The loss is absolute, so predictions are medians."
    elif loss == "logistic":
        count = f"{fit.model.labels.sum():,.0f} of the {len(fit.design):,}"
        note = "" if response.words else " (If they are amounts, give --loss squared.)"
        yield f"The labels are of two kinds, {yes} and {no}, and {count} are {yes}.{note}"
        yield f"So the fit is logistic: predictions are the probability of {yes}, coefficients are log odds."
    elif response.words:
        yield f"The labels {no} and {yes} count as 0 and 1."


def _coefficients(fit: ResponseFit, most_digits: int) -> Iterator[str]:
    """List the coefficients with their intervals, to the digits that those support."""
    names, pool = fit.campaign.features.names, fit.campaign.pool
    pad = min(40, max(map(len, names)))
    yield f"  {'':<{pad}}  {'coefficient':>13}   90% interval"
    for name, value, low, high in zip(names, fit.model.coef, *fit.model.coef_interval, strict=True):
        if not (value or low or high) and pool.rank < pool.width:
            shown, interval = "0", "(follows from others)"
        elif not np.isfinite(high - low):
            shown, interval = _figure(value, 3), "(not determined)"
        else:
            shown, *ends = _supported([value, low, high], (high - low) / 2, most_digits)
            interval = " to ".join(ends)
        yield f"  {name:<{pad}}  {shown:>13}   {interval}"


def _supported(numbers: list[float], margin: float, most_digits: int) -> list[str]:
    """Round numbers to the second digit of their margin."""
    size = max(map(abs, numbers))
    if not margin > size * 10.0 ** (1 - most_digits):
        return [_figure(number, most_digits) for number in numbers]
    decimals = 1 - math.floor(math.log10(margin))
    if not -9 < decimals < 9:
        return [f"{round(number, decimals) + 0:.{most_digits}g}" for number in numbers]
    return [f"{round(number, decimals) + 0:.{max(decimals, 0)}f}" for number in numbers]


def _errors(fit: ResponseFit) -> Iterator[str]:
    """Give the errors, what they assume, and what more labels would gain."""
    best, design, name, size = fit.best, fit.design, ERRORS[fit.best.loss], fit.campaign.pool.size
    if np.isnan(best.error):
        yield f"The {name} over the pool cannot be estimated from so few labels. Run select for more."
        return
    first = f"{name[0].upper()}{name[1:]} over the whole pool: {_estimate(best)}"
    if best is fit.model:
        yield f"{first}."
    else:
        yield f"{first} for 'prediction',"
        yield f"  and {_estimate(fit.model)} for 'linear', which these coefficients give."
        if len(design) > size / 10:  # 'prediction' follows the labelled rows more closely than the others
            error = best.units[0] * np.sqrt(design.error_weights @ best.solutions[0].residuals ** 2)
            yield f"On a row with no label, or a new one, expect about {_figure(error)} for 'prediction'."
    if len(design) < size and (in_hand := np.count_nonzero(design.status == "in hand")):
        yield (
            f"This is cross-validated. It takes the {in_hand:,} labels that select did not choose to be "
            "typical of the rows near them, and not picked for their values."
        )
    if lost := len(fit.campaign.plan.batches) - len(design):
        yield f"It takes the {lost:,} missing labels to be like the others, and not extreme ones."
    if len(rows := design.unrepresented):
        count = f"{len(rows):,} rows ({len(rows) / size:.0%})"
        yield f"No label speaks for {count}{_region(fit.campaign, rows)}: rows {listed(rows.tolist(), 5)}."
        yield "Their error may be of any size, and only labels among them can tell it."
    else:
        yield from _advice(fit).splitlines()


def _estimate(model: Model) -> str:
    low, high = model.error_interval
    ends = f"{_figure(low)} to {_figure(high)}" if np.isfinite(high) else f"{_figure(low)} or more"
    return f"{_figure(model.error)} (90% interval {ends})"


def _advice(fit: ResponseFit) -> str:
    linear, design, count = fit.model, fit.design, len(fit.design)
    if not (left := fit.campaign.pool.size - count - len(design.excluded)):
        return "No row is left to label."
    is_constant = np.ptp(linear.labels) == 0
    if is_constant or (linear.loss != "logistic" and linear.error <= EXACT * np.abs(linear.labels).max()):
        seen = "All the labels are alike" if is_constant else "The model fits these labels exactly"
        share = missed_share(round(1 / np.sum(design.error_weights**2)))
        return f"{seen}, but so many labels can miss a kind of row that makes up {share:.1%} of the pool."
    if np.isnan(linear.error) or design.space.rank_exceeds(count):
        return "With so few labels for the model's size, no forecast is made of what more would gain."
    steps = sorted({min(left, more) for more in (math.ceil(count / 2), count, 3 * count)})
    gains = [f"{1 - linear.error_after(more) / linear.error:.1%} with {more:,} more" for more in steps]
    gains.append(f"and {1 - linear.best_error / linear.error:.1%} with all")
    advice = f"More labels should lower the linear model's error by {', '.join(gains)}."
    if fit.best.error < linear.best_error:
        advice += "\nThat of 'prediction' should fall further, as it goes on learning the shape."
    return advice


def _region(campaign: Campaign, rows: Array) -> str:
    """Describe some rows by the one column that sets them apart best, if any does."""
    described = [(0.9, "")]
    for column in campaign.features.columns:
        overall = read_column(campaign.table, column.name, column.as_written)
        among = overall.iloc[rows]
        if among.isna().all():
            within, text = overall.isna(), "blank"
        elif column.levels:
            within, text = overall.isin(among.unique()), listed(sorted(among.dropna().unique()), 4)
        else:
            ends = among.min(), among.max()
            low, high = (end.date() if column.origin else _figure(end) for end in ends)
            within, text = overall.between(*ends), f"from {low} to {high}"
        described.append((within.mean(), f", where {column.name!r} is {text}"))
    return min(described)[1]


def _figure(value: float, digits: int = 4) -> str:
    return f"{float(f'{value:.{digits}g}'):.10g}"  # 12000, not 1.2e+04


def _joined(lines: Iterable[str]) -> str:
    """Join lines, spelling out any control character that a user's text would send to the terminal."""
    return "\n".join(re.sub(r"[^ -~]", lambda char: repr(char[0])[1:-1], line) for line in lines)
