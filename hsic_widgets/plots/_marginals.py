"""The target against each pick, or against any one feature."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure, SubFigure

from .._options import whole
from .._results import Pick, Selection
from .._table.labels import index_of, matches
from . import _style as style
from ._marks import by_share, kind, percent
from ._names import literal, names
from ._pairs import against
from ._survival import curves
from ._variables import Variable, halves, pooled, read

MOST_TARGETS = 4
MOST_CLASSES = 20
CELL = 2.1
"""Inches across for each plot of the grid. Survival curves, with their legends, get a third more."""
NAME_LETTERS = 21


class _Targets:
    """The targets of a grid: a variable for each row of plots, or the times and events of survival."""

    def __init__(self, values: pd.DataFrame, tasks: tuple[str, ...], features: list[Variable]) -> None:
        self.total = len(tasks)
        self.events = values.iloc[:, 1].to_numpy(bool) if tasks == ("survival",) else None
        self.variables = [
            pooled(read(values.iloc[:, j], name, tasks[j]), features, MOST_CLASSES)
            for j, name in enumerate(names(values.columns[: len(tasks)][:MOST_TARGETS], NAME_LETTERS))
        ]
        if self.events is not None:
            times, name = values.iloc[:, 0], self.variables[0].name
            if pd.api.types.is_timedelta64_dtype(times):
                times = times / pd.Timedelta(days=1)
            self.variables = [Variable(name, times.to_numpy(float))]

    @property
    def row_height(self) -> float:
        """The inches for a row of plots, which grow with the number of classes."""
        classes = max(len(y.levels or ()) for y in self.variables)
        return max(1.95, 0.8 + 0.16 * classes) + 0.5 * (self.events is not None)

    def draw(
        self, ax: Axes, target: int, x: Variable, partner: Variable | None, inches: float, note: str
    ) -> QuadMesh | None:
        """Draw one plot and name its axes. Return any shaded table, which needs a scale."""
        y, table = self.variables[target], None
        caption = x.name
        if partner is not None and (x.levels is not None or self.events is not None):
            caption += f", {partner.name}"
        caption += f"\n({note})" * bool(note)
        if self.events is None:
            table, x_title, y_title = against(ax, x, y, partner, inches), caption, y.name
        else:
            curves(ax, x, y.values, self.events, partner)
            ax.set_title(caption, fontsize=style.FONT - 0.5, loc="center", **literal(caption))
            x_title, y_title = y.name, "share with no event yet"
        ax.set_xlabel(x_title, fontsize=style.FONT - 0.5, **literal(x_title))
        ax.set_ylabel(y_title, fontsize=style.FONT, **literal(y_title))
        return table


@style.without_tex
def marginals(
    selection: Selection, *, most: int = 12, figure: Figure | SubFigure | None = None
) -> Figure | SubFigure:
    """Plot the target against each pick: with a smooth fit, by class or category, or as survival curves.

    A pick that matters through a partner is split by it. Far outliers are drawn as triangles on the edge, and
    pull on the fit only from there. Of many levels, those that depart most from the rest are kept apart.

    Parameters
    ----------
    selection : Selection
        At most 5,000 of its rows are drawn.
    most : int, default 12
        How many picks to show, by falling share. With several targets, at most 4 picks and 4 targets.
    figure : Figure or SubFigure, optional
        Where to draw. By default, a new pyplot figure.
    """
    style.expect(selection, Selection, "select")
    most = whole("most", most, 1)
    stored = [*selection.picks, *selection.candidates]
    picks = [*by_share(selection), *selection.candidates]
    if not picks:
        figure = style.sized(figure, 2)
        style.say(figure.add_subplot(), "No feature is selected.")
        return figure
    labels = index_of(pick.label for pick in picks)
    texts = names(labels, NAME_LETTERS)

    def variable(row: int) -> Variable:
        return read(selection.values.iloc[:, stored.index(picks[row])], texts[row])

    width = style.inches_across(figure)
    across = max(2, int(width / (CELL * (4 / 3 if selection.task == "survival" else 1))))
    count = min(len(picks), most, across if len(selection.tasks) > 1 else most)
    features = [variable(row) for row in range(count)]
    targets = _Targets(selection.target_values, selection.tasks, features)
    rows = len(targets.variables) * -(-count // across)
    across = max(2, -(-count * len(targets.variables) // rows))
    slanted = {row // across for row, x in enumerate(features) if len("".join(x.levels or ())) > 12}
    extra = 0.5 * len(slanted) * len(targets.variables) * (targets.events is None)
    figure = style.sized(figure, 0.75 + rows * targets.row_height + extra)
    cells, tables = figure.add_gridspec(rows, across, hspace=0.16 / rows**0.5), []
    for index, (pick, x) in enumerate(zip(picks, features, strict=False)):
        found = [] if pick.partner is None else matches(labels, pick.partner)
        partner = halves(variable(found[0])) if found else None
        for target in range(len(targets.variables)):
            row, column = divmod(index, across)
            ax = style.plain_axes(figure.add_subplot(cells[target + row, column]))
            tables.append(targets.draw(ax, target, x, partner, (width - 1.2) / across, _note(pick)))
            if column:
                ax.set_ylabel("")
                ax.tick_params(labelleft=False)
    _scale(tables)
    counts = (
        (count, len(picks), "features"),
        (len(targets.variables), targets.total, "targets"),
        (len(selection.values), selection.n_rows, "rows"),
    )
    parts = [f"{shown:,} of {total:,} {noun}" for shown, total, noun in counts if shown < total]
    footer = [f"Showing {', '.join(parts)}."] * bool(parts)
    if any(selection.settings.get(name) is not None for name in ("covariates", "sample_weight")):
        footer.append("Raw values, neither adjusted nor weighted.")
    if footer:
        between = " " if width >= style.NARROW else "\n"
        figure.supxlabel(between.join(footer), fontsize=style.FONT - 1, x=0.99, ha="right")
    return figure


def _note(pick: Pick) -> str:
    share = [f"share {percent(pick.share)}"] * (pick.partner is not None and not np.isnan(pick.share))
    return ", ".join(share + [kind(pick)] * (kind(pick) != "selected"))


def _scale(tables: list[QuadMesh | None]) -> None:
    """Give the shaded tables of a figure one scale, beside the last."""
    if shaded := [table for table in tables if table is not None]:
        ax = shaded[-1].axes
        assert isinstance(ax, Axes)
        style.colour_scale(shaded[-1], ax, "% of the column's rows")
