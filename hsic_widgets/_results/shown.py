"""The text and HTML forms that every result shares."""

from html import escape

import numpy as np
import pandas as pd


class Shown:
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
