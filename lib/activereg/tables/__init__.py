"""From a file of candidates to a plan, from a filled-in plan to a fit, and from a fit to new tables."""

from activereg.tables.commands import fit_plan, predict_table, read_pool, select_batch
from activereg.tables.predictions import TableModel
from activereg.tables.reports import Batch, Fit

__all__ = ["Batch", "Fit", "TableModel", "fit_plan", "predict_table", "read_pool", "select_batch"]
