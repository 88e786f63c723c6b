"""How each column of a table was read, for the user to check."""

import numpy as np
import pandas as pd

from .design import Design


def describe(table: Design) -> pd.DataFrame:
    coded, count = table.coded, len(table.data)
    role, kind, note = (np.full(count, text, dtype=object) for text in ("covariate", "number", ""))
    role[table.data.labels.isin(table.target.labels)] = "target"
    if table.covariates:
        role[table.data.labels.isin(table.covariates.labels)] = "covariate"
    role[table.features] = "set aside"
    role[table.usable] = "feature"
    for column, reading in table.data.readings.items():
        kind[column], note[column] = reading.kind, reading.note
    note[~coded.varies] = np.where(coded.observed[~coded.varies] > 0, "is constant", "is all missing")
    for column, why in (table.leaks | table.aside).items():
        note[column] = why
    kernel = np.where(role == "feature", np.where(coded.levels > 0, "delta", "kernel_x"), "")
    columns = {
        "role": role,
        "kind": kind,
        "kernel": kernel,
        "missing": table.n - coded.observed,
        "note": note,
    }
    return pd.DataFrame(columns, index=table.data.labels.rename("column"))
