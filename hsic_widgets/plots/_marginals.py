"""The target against each pick, or against any one feature."""

from dataclasses import replace
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure, SubFigure

from .._options import whole
from .._results import Inquiry, Pick, Selection
from .._results.numbers import p_text
from .._table.labels import index_of, matches
from . import _style as style
from ._marks import by_share, kind, percent
from ._names import drawable, literal, names
from ._pairs import against
from ._survival import curves
from ._variables import Variable, halves, pooled, read

MOST_TARGETS = 4
MOST_CLASSES = 20
CELL = 2.1
"""Inches across for each plot of the grid. Survival curves, with their legends, get a third more."""
NAME_LETTERS = 21
LINE, SLANTED_LETTER = 0.16, 0.05
"""The inches of height that each takes."""


def _times(column: pd.Series, name: str) -> Variable:
    if pd.api.types.is_timedelta64_dtype(column):
        name, column = f"{name} (days)", column / pd.Timedelta(days=1)
    return Variable(name, column.to_numpy(float))


class _Targets:
    """The targets of a grid: a variable for each row of plots, or the times and events of survival."""

    def __init__(self, result: Selection | Inquiry, features: list[Variable]) -> None:
        values, tasks = result.target_values, result.tasks
        texts = names(values.columns[: len(tasks)][:MOST_TARGETS], NAME_LETTERS)
        self.events = values.iloc[:, 1].to_numpy(bool) if tasks == ("survival",) else None
        if self.events is None:
            read_in = (read(values.iloc[:, j], text, tasks[j]) for j, text in enumerate(texts))
            variables = [pooled(y, features, MOST_CLASSES) for y in read_in]
        else:
            variables = [_times(values.iloc[:, 0], texts[0])]
        self.variables = [replace(y, weights=result.row_weights) for y in variables]

    @property
    def row_height(self) -> float:
        """The inches for a row of plots, which grow with the number of classes."""
        classes = max(len(y.levels or ()) for y in self.variables)
        return max(1.95, 0.8 + 0.16 * classes) + (0 if self.events is None else 0.25)

    def draw(
        self, ax: Axes, target: int, x: Variable, partner: Variable | None, inches: float, note: str
    ) -> QuadMesh | None:
        """Draw one plot and name its axes. Return any shaded table, which needs a scale."""
        y, table = self.variables[target], None
        caption = x.name
        if partner is not None and (x.levels is not None or self.events is not None):
            caption += f", {partner.name}"
        if note:
            caption += f"\n({note})"
        if self.events is None:
            table, x_title, y_title = against(ax, x, y, partner, inches), caption, y.name
        else:
            curves(ax, x, y, self.events, partner)
            ax.set_title(caption, fontsize=style.FONT - 0.5, loc="center", **literal(caption))
            x_title, y_title = y.name, "no event yet"
        ax.set_xlabel(x_title, fontsize=style.FONT - 0.5, **literal(x_title))
        ax.set_ylabel(y_title, fontsize=style.FONT, **literal(y_title))
        return table


@style.without_tex
def marginals(
    selection: Selection, *, most: int = 12, skip: int = 0, figure: Figure | SubFigure | None = None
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
    skip : int, default 0
        How many picks to pass over first. `skip=12` gives the second page.
    figure : Figure or SubFigure, optional
        Where to draw. By default, a new pyplot figure.
    """
    style.expect(selection, Selection, "select")
    most, skip = whole("most", most, 1), whole("skip", skip, 0)
    stored = [*selection.picks, *selection.candidates]
    picks = [*by_share(selection), *selection.candidates]
    if not picks:
        figure = style.sized(figure, 2)
        style.say(figure.add_subplot(), "No feature is selected.")
        return figure
    if skip >= len(picks):
        raise ValueError(f"skip must be less than the {len(picks):,} features to draw; got {skip}.")
    labels = index_of(pick.label for pick in picks)
    texts = names(labels, NAME_LETTERS)

    def variable(row: int) -> Variable:
        return read(selection.values.iloc[:, stored.index(picks[row])], texts[row])

    width = style.inches_across(figure)
    across = max(1, int(width / (CELL * (4 / 3 if selection.task == "survival" else 1))))
    count = min(len(picks) - skip, most, MOST_TARGETS if len(selection.tasks) > 1 else most)
    features = [variable(row) for row in range(skip, skip + count)]
    targets = _Targets(selection, features)
    rows = len(targets.variables) * -(-count // across)
    across = max(min(2, across), -(-count * len(targets.variables) // rows))
    is_new, figure = figure is None, style.sized(figure, 0.5 + rows * targets.row_height)
    cells, tables = figure.add_gridspec(rows, across, hspace=0.06), []
    on_the_left: dict[int, tuple[float, float]] = {}  # The limits of the last plot for each target.
    for index, (pick, x) in enumerate(zip(picks[skip:], features, strict=False)):
        found = [] if pick.partner is None else matches(labels, pick.partner)
        partner = halves(variable(found[0])) if found else None
        for target in range(len(targets.variables)):
            row, column = divmod(index, across)
            ax = style.plain_axes(figure.add_subplot(cells[target + row * len(targets.variables), column]))
            tables.append(targets.draw(ax, target, x, partner, (width - 1.2) / across, _note(pick)))
            if column:
                ax.set_ylabel("")
                ax.tick_params(labelleft=ax.get_ylim() != on_the_left[target])
            on_the_left[target] = ax.get_ylim()
    _scale(tables)
    _make_room(figure, is_new)
    counts = (
        (count, len(picks), "features"),
        (len(targets.variables), len(selection.tasks), "targets"),
        (len(selection.values), selection.n_rows, "rows"),
    )
    parts = [f"{shown:,} of {total:,} {noun}" for shown, total, noun in counts if shown < total]
    footer = [f"Showing {', '.join(parts)}."] if parts else []
    if selection.settings["covariates"] is not None:
        footer.append("Values are not adjusted for the covariates.")
    if footer:
        between = " " if width >= style.NARROW else "\n"
        figure.supxlabel(between.join(footer), fontsize=style.FONT - 1, x=0.99, ha="right")
    return figure


@style.without_tex
def feature(result: Inquiry, *, figure: Figure | SubFigure | None = None) -> Figure | SubFigure:
    """Plot the target against any one feature, as `marginals` does for a pick, under its evidence.

    Parameters
    ----------
    result : Inquiry
        Of several targets, the first 4 are shown.
    figure : Figure or SubFigure, optional
        Where to draw. By default, a new pyplot figure.
    """
    style.expect(result, Inquiry, "Analysis.inquire")
    (name,) = names([result.label], 2 * NAME_LETTERS)
    x = read(result.values.iloc[:, 0], name)
    targets = _Targets(result, [x])
    count, width = len(targets.variables), style.inches_across(figure)
    is_new, figure = figure is None, style.sized(figure, 0.5 + count * (targets.row_height + 0.9))
    axes = [style.plain_axes(figure.add_subplot(count, 1, row + 1)) for row in range(count)]
    _scale([targets.draw(ax, row, x, None, width - 1.5, "") for row, ax in enumerate(axes)])
    _make_room(figure, is_new)
    p_value = p_text(result.p_value)
    direction = "" if result.status == "no evidence" else result.direction  # Noise has a direction too.
    facts = [direction, p_value and f"p-value {p_value} alone", result.status]
    title = fill(drawable("; ".join(filter(None, facts))), int(12 * width))
    figure.suptitle(title, fontsize=style.FONT, **literal(title))
    return figure


def _note(pick: Pick) -> str:
    share = [] if pick.partner is None or np.isnan(pick.share) else [f"share {percent(pick.share)}"]
    return ", ".join(share if kind(pick) == "selected" else [*share, kind(pick)])


def _make_room(figure: Figure | SubFigure, is_new: bool) -> None:
    """Make the figure taller by what slanted names, second lines and legends take from each row of plots."""
    needs: dict[int, float] = {}
    for ax in figure.axes:
        slanted = [len(text.get_text()) for text in ax.get_xticklabels() if text.get_rotation()]
        lines = (ax.get_xlabel() + ax.get_title()).count("\n") + (0 if ax.get_legend() is None else 2)
        if (place := ax.get_subplotspec()) is not None:
            row, inches = place.rowspan.start, SLANTED_LETTER * max(slanted, default=0) + LINE * lines
            needs[row] = max(needs.get(row, 0), inches)
    style.grow(figure, sum(needs.values()), is_new)


def _scale(tables: list[QuadMesh | None]) -> None:
    """Give the shaded tables of a figure one scale, beside the last."""
    if shaded := [table for table in tables if table is not None]:
        ax = shaded[-1].axes
        assert isinstance(ax, Axes)
        style.colour_scale(shaded[-1], ax, "% of the column's rows")
