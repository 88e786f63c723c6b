"""What an analysis returns: frozen records with a table, a text form and an HTML form."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ._table.labels import counted, index_of
from ._types import Array, Label


class _Shown:
    """The text and HTML forms, built from `summary`, `to_frame` and `notes`."""

    notes: list[str]

    @property
    def summary(self) -> str:
        raise NotImplementedError

    def to_frame(self) -> pd.DataFrame:
        raise NotImplementedError

    def _shown(self) -> pd.DataFrame:
        frame = self.to_frame()
        for name in frame.columns[frame.dtypes == np.dtype(object)]:
            frame[name] = [
                ", ".join(map(str, cell)) if isinstance(cell, list) else cell for cell in frame[name]
            ]
        return frame

    def __repr__(self) -> str:
        frame = self._shown()
        table = [frame.to_string(float_format="{:.3g}".format, max_rows=60)] if len(frame) else []
        return "\n".join([self.summary, *table, *(f"Note: {note}" for note in self.notes)])

    def _repr_html_(self) -> str:
        frame = self._shown()
        table = frame.to_html(float_format="{:.3g}".format, max_rows=60, border=0) if len(frame) else ""
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        body = f"<p>{escape(self.summary)}</p>{table}{f'<ul>{notes}</ul>' if notes else ''}"
        # JupyterLab typesets text between dollar signs unless each stands in an element of its own.
        return f'<div class="tex2jax_ignore mathjax_ignore">{body.replace("$", "<span>$</span>")}</div>'


class Substitute(NamedTuple):
    """An unselected feature close to a pick. `column` is its position in the input."""

    label: Label
    column: int
    similarity: float


@dataclass(frozen=True)
class Pick:
    """One feature of a selection.

    Attributes
    ----------
    label, position, column
        Its label, its position among the feature columns, and its position in the input (see `At`).
    weight
        Its entry in `Selection.coef`.
    relevance
        Its normalised HSIC with the target, less the chance level if `debias` is on.
    gain
        How much the method's objective worsens without it.
    confirmed
        Whether it beats chance, allowing for the number of features searched.
    source
        The method that chose it, "keep", "audit", or "candidate" for a runner-up.
    substitutes
        The unselected features closest to it by normalised HSIC, closest first.
    """

    label: Label
    position: int
    column: int
    weight: float
    relevance: float
    gain: float
    confirmed: bool
    source: str
    substitutes: tuple[Substitute, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Selection(_Shown):
    """The features that a method chose.

    Attributes
    ----------
    picks : tuple of Pick
        Strongest first. `features` lists their labels and `support` their sorted positions.
    coef, relevance : ndarray of shape (n_features,)
        Each feature column's non-negative weight, and its normalised HSIC with the target.
    labels : pandas.Index
        The labels of the feature columns.
    candidates : tuple of Pick
        The best runners-up, when "auto" selected fewer than three features.
    notes : list of str
        Each thing set aside, capped, dropped or approximated.
    settings : dict
        Every option as resolved: ``select(data, target, **settings)`` repeats the result.
    explained : float
        The share of the target kernel's squared norm that the picks' kernels explain, net of chance if
        `debias` is on.
    error : float
        The estimated error of the HSIC values, on unit-norm Gram matrices.
    optimal : bool
        True only when no better support of this size can exist for the objective as set.
    solver, reason : str
        What ran, and why "auto" chose this size.
    tasks : tuple of str
        "regression" or "classification" for each target. `task` is the one that they share, or "mixed".
    n_rows : int
        The rows used.
    similarity : pandas.DataFrame
        Normalised HSIC among the picks, then their substitutes.
    values, target_values : pandas.DataFrame
        The picks (then the candidates) and the targets on at most 5,000 rows, for plots.
    """

    picks: tuple[Pick, ...]
    coef: Array
    relevance: Array
    labels: pd.Index
    candidates: tuple[Pick, ...]
    notes: list[str]
    settings: dict[str, Any]
    explained: float
    error: float
    optimal: bool
    solver: str
    reason: str
    tasks: tuple[str, ...]
    n_rows: int
    similarity: pd.DataFrame
    values: pd.DataFrame
    target_values: pd.DataFrame
    _unit_weights: Array

    @property
    def features(self) -> list[Label]:
        return [pick.label for pick in self.picks]

    @property
    def task(self) -> str:
        return self.tasks[0] if len(set(self.tasks)) == 1 else "mixed"

    @property
    def support(self) -> Array:
        return np.array(sorted(pick.position for pick in self.picks), dtype=np.intp)

    @property
    def summary(self) -> str:
        proven = ", proven optimal" if self.optimal and self.picks else ""
        return (
            f"{len(self.picks):,} of {counted(len(self.labels), 'feature')} by {self.settings['method']}"
            f"{proven}; {self.task} on {self.n_rows:,} rows; explains {self.explained:.1%} of the target "
            f"kernel. {self.reason}"
        ).strip()

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each pick, strongest first."""
        kinds = {"weight": float, "relevance": float, "gain": float, "confirmed": bool, "source": object}
        columns = {
            name: np.array([getattr(pick, name) for pick in self.picks], kind) for name, kind in kinds.items()
        }
        frame = pd.DataFrame(columns, index=index_of(self.features, "feature"))
        labels = [[one.label for one in pick.substitutes] for pick in self.picks]
        return frame.assign(substitutes=pd.Series(labels, dtype=object).to_numpy())


@dataclass(frozen=True, eq=False, repr=False)
class SelectionPath(_Shown):
    """A selection for each sparsity: ``path[s]`` equals ``select(s)``.

    Attributes
    ----------
    selections : dict of int to Selection
        From sparsity 1, or from the number of kept features.
    suggested : int
        The size that "auto" chooses or, if smaller, the last up to which every pick on the path beats chance.
    """

    selections: dict[int, Selection]
    suggested: int
    notes: list[str]

    def __getitem__(self, sparsity: int) -> Selection:
        if sparsity not in self.selections:
            raise IndexError(
                f"The path has sparsities {min(self.selections)} to {max(self.selections)}; got {sparsity!r}."
            )
        return self.selections[sparsity]

    def __iter__(self) -> Iterator[Selection]:
        return iter(self.selections.values())

    def __len__(self) -> int:
        return len(self.selections)

    @property
    def summary(self) -> str:
        return f"Sparsities up to {max(self.selections)}; the suggested size is {self.suggested}."

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each sparsity."""
        rows = [
            (one.explained, sum(pick.confirmed for pick in one.picks), one.optimal, one.features)
            for one in self
        ]
        index = pd.Index(self.selections, name="sparsity")
        return pd.DataFrame(rows, index, ["explained", "confirmed", "optimal", "features"])


@dataclass(frozen=True, eq=False, repr=False)
class GammaPath(_Shown):
    """A selection for each gamma, which was used for both the features and the target.

    Attributes
    ----------
    selections : dict of float to Selection
        In order of gamma.
    """

    selections: dict[float, Selection]
    notes: list[str]

    @property
    def summary(self) -> str:
        return f"Selections at {counted(len(self.selections), 'gamma')}."

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each gamma."""
        rows = [(one.explained, one.features) for one in self.selections.values()]
        return pd.DataFrame(rows, pd.Index(self.selections, name="gamma"), ["explained", "features"])


class Finding(NamedTuple):
    """A feature or a pair that the audit flagged. `columns` are positions in the input (see `At`)."""

    labels: tuple[Label, ...]
    columns: tuple[int, ...]
    score: float


@dataclass(frozen=True, eq=False, repr=False)
class Audit(_Shown):
    """What still carries information about the target, given some features.

    Attributes
    ----------
    given : list
        The labels of the features that were given.
    findings : tuple of Finding
        The flagged features, strongest first, then the flagged pairs. `missed` and `pairs` list their labels.
    scores : pandas.Series
        Each feature column's largest z-score, or NaN where it was not tested.
    threshold, pair_threshold : float
        The z-scores above which a feature and a pair are flagged.
    level : float
        The chance of any false alarm that the thresholds aim at.
    low_power : bool
        Whether there are too few rows for "nothing found" to mean much.
    """

    given: list[Label]
    findings: tuple[Finding, ...]
    scores: pd.Series
    threshold: float
    pair_threshold: float
    level: float
    low_power: bool
    notes: list[str]

    @property
    def missed(self) -> list[Label]:
        return [finding.labels[0] for finding in self.findings if len(finding.labels) == 1]

    @property
    def pairs(self) -> list[tuple[Label, ...]]:
        return [finding.labels for finding in self.findings if len(finding.labels) == 2]

    @property
    def summary(self) -> str:
        found = f"{counted(len(self.missed), 'feature')} and {counted(len(self.pairs), 'pair')} flagged"
        found = found if self.findings else "nothing found"
        return f"Given {counted(len(self.given), 'feature')}: {found} at level {self.level:g}."

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each flagged feature, then for each flagged pair."""
        rows = [
            ("feature", one.score, self.threshold)
            if len(one.labels) == 1
            else ("pair", one.score, self.pair_threshold)
            for one in self.findings
        ]
        return pd.DataFrame(
            rows, index_of([*self.missed, *self.pairs], "feature"), ["kind", "score", "threshold"]
        )


@dataclass(frozen=True, eq=False, repr=False)
class Stability(_Shown):
    """How often each feature is chosen over random halves of the rows.

    Attributes
    ----------
    frequency : pandas.Series
        The share of subsamples that chose each feature, most often first.
    selection : Selection
        The selection on all rows. Each of its picks heads a group, with its substitutes.
    group_frequency : pandas.Series
        By pick, the share of subsamples that chose any member of its group.
    resamples : int
        The number of subsamples.
    """

    frequency: pd.Series
    selection: Selection
    group_frequency: pd.Series
    resamples: int
    notes: list[str]

    @property
    def summary(self) -> str:
        return f"How often each feature was chosen in {counted(self.resamples, 'subsample')}."

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each feature that was ever chosen, most often first."""
        groups = {
            pick.label: (share, pick)
            for pick, share in zip(self.selection.picks, self.group_frequency, strict=True)
        }
        rows, labels = [], []
        for label, frequency in self.frequency[
            (self.frequency > 0) | self.frequency.index.isin(list(groups))
        ].items():
            share, pick = groups.get(label, (np.nan, None))
            rows.append(
                (frequency, pick is not None, share, [one.label for one in pick.substitutes] if pick else [])
            )
            labels.append(label)
        return pd.DataFrame(
            rows, index_of(labels, "feature"), ["frequency", "selected", "group_frequency", "substitutes"]
        )
