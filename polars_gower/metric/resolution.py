"""How coarsely a table's quantities were rounded, as a distance."""

import numpy as np

from polars_gower.metric.formula import Shape
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Floats

_FEWEST_VALUES = 10  # A column with fewer is more like a category, whose piles may be the clusters.
_SAME_GAP = 1e-3  # Single precision makes equal steps differ by less than this share.


def coarsest_step(table: Table) -> float:
    """The greatest distance that one step of one column puts between two complete rows."""
    formula, coarsest = table.metric.formula, 0.0
    for part in formula.parts:
        for place in range(part["linear_start"], part["gaps_stop"]):
            gap = formula.gaps[place]
            if gap["shape"] not in (Shape.LINEAR, Shape.POWER, Shape.ARC):
                continue
            step = min(_step_of(table.rows.numbers[:, place]), gap["cap"])
            term = (step / gap["unit"]) ** gap["power"] if gap["shape"] == Shape.POWER else step
            coarsest = max(coarsest, term * gap["scale"] / part["weight"] * formula.multiplier)
    return float(coarsest)


def _step_of(values: Floats) -> float:
    """The gap that most neighbouring values have, or else the least.

    A few values off the grid, such as a filled-in mean, thus leave the step as it is.
    """
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < _FEWEST_VALUES:
        return 0.0
    with np.errstate(over="ignore"):
        gaps = np.diff(distinct)
    middle = len(gaps) // 2
    is_usual = np.isclose(gaps, np.partition(gaps, middle)[middle], _SAME_GAP, 0)
    return float(gaps[is_usual].min() if is_usual.mean() > 0.5 else gaps.min())
