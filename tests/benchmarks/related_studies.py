"""Simulated studies of related rows. In each, the target and the columns share a kind of dependence.

A study returns a table, its target with `effect` times the column x0 added, and the options of its design.
"""

from functools import partial

import numpy as np
import pandas as pd
from simulated_studies import confirmed, normal

import hsic_widgets as hw

COLUMNS = 21


def parted(values, effect, **design):
    """Take the last of some equally dependent columns as the target's noise."""
    table = pd.DataFrame(values).set_axis([f"x{j}" for j in range(values.shape[1])], axis=1)
    return table.iloc[:, :-1], table.iloc[:, -1] + effect * table.x0, design


def by(rng, codes):
    return rng.normal(size=(codes.max() + 1, COLUMNS))[codes]


def staggered(rng, effect):
    subject, visit = np.divmod(np.arange(480), 8)
    time = rng.integers(100, size=60)[subject] + visit
    values = np.outer(time / 30, rng.normal(size=COLUMNS)) + by(rng, subject) + by(rng, np.arange(480))
    return parted(values, effect, groups=subject, order=time)


def shocks(rng, effect):
    firm, year = np.divmod(np.arange(750), 15)
    return parted(by(rng, firm) + by(rng, year) + by(rng, np.arange(750)), effect, groups=firm, order=year)


def crossed(rng, effect):
    subject, item = np.divmod(np.arange(800) // 2, 16)
    values = by(rng, subject) + by(rng, item) + by(rng, np.arange(800))
    return parted(values, effect, groups=subject, covariates=pd.Categorical(item))


def seasons(rng, effect):
    month = np.arange(360) % 12
    values = 1.5 * by(rng, month) + by(rng, np.arange(360))
    return parted(values, effect, order=True, covariates=pd.Categorical(month))


def tied(rng, effect):
    """Half of the columns are constant within a day."""
    day = rng.integers(80, size=1000)
    return parted(by(rng, day) + by(rng, np.arange(1000)) * (np.arange(COLUMNS) % 2 == 0), effect, order=day)


def large_site(rng, effect):
    site = np.repeat(np.arange(40), [400] + [5] * 39)
    return parted(by(rng, site) + by(rng, np.arange(len(site))), effect, groups=site)


def cases_and_controls(rng, effect):
    table, is_case = normal(rng, 800, 20), np.arange(800) < 400
    return table.assign(x0=table.x0 + effect * is_case), is_case, {"sample_weight": np.where(is_case, 1, 100)}


def crossing(rng, effect):
    """The arms' hazards cross, and x1 sets the censoring. The arm is a covariate."""
    table, arm = normal(rng, 800, 20), rng.random(800) < 0.5
    time = (rng.exponential(size=800) * np.exp(-effect * table.x0)) ** np.where(arm, 1.6, 0.5)
    end = np.exp(table.x1 + 0.3 * rng.normal(size=800))
    return table, np.minimum(time, end), {"event": time <= end, "covariates": arm}


def late(rng, effect):
    """x1 sets the age at entry."""
    table = normal(rng, 1200, 20)
    entry = (60 + 7 * table.x1 + 3 * rng.normal(size=1200)).clip(30, 85)
    age = 80 * (rng.exponential(size=1200) * np.exp(-effect * table.x0)) ** 0.2
    table, entry, age = (one[age > entry] for one in (table, entry, age))
    return table, np.minimum(age, entry + 12), {"event": age < entry + 12, "entry": entry}


def field(rng, places, reach, power, count):
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    kernel = np.exp(-((distances / reach) ** power)) + 0.1 * np.eye(len(places))
    return np.linalg.cholesky(kernel) @ rng.normal(size=(len(places), count))


def maps(power, clustered, rng, effect):
    places = rng.random((400, 2))
    if clustered:
        places = places[rng.integers(12, size=400)] + 0.03 * rng.normal(size=(400, 2))
    return parted(field(rng, places, 0.2, power, COLUMNS), effect, location=places)


def ancestry(rng, effect):
    population = rng.integers(4, size=500)
    markers = rng.binomial(2, rng.beta(4.5, 4.5, (4, 300))[population])
    table = pd.DataFrame(markers).add_prefix("x")
    return (
        table,
        rng.normal(size=4)[population] + effect * table.x0 + rng.normal(size=500),
        {"structure": True},
    )


def study(make, effect, rng):
    null, real = (confirmed(hw.select(X, y, **design)) for X, y, design in (make(rng, 0), make(rng, effect)))
    return {"false alarm": bool(null), "power": "x0" in real, "false beside it": bool(real - {"x0"})}


STUDIES = {
    f"related: {name}": partial(study, make, effect)
    for name, (make, effect) in {
        "a staggered panel with a trend": (staggered, 0.5),
        "a panel with yearly shocks": (shocks, 0.4),
        "crossed groups": (crossed, 0.5),
        "seasons": (seasons, 0.5),
        "many rows a day": (tied, 0.3),
        "one large site": (large_site, 0.6),
        "case-control weights": (cases_and_controls, 0.5),
        "crossing hazards": (crossing, 0.35),
        "late entry": (late, 0.4),
        "smooth maps": (partial(maps, 2, False), 0.4),
        "rough maps": (partial(maps, 1, False), 0.4),
        "clustered maps": (partial(maps, 1, True), 0.4),
        "four hidden populations": (ancestry, 0.5),
    }.items()
}
