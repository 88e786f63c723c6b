"""Put on record what the `hsic_widgets` on the path does. The files here come from commit d7976b9:

    git worktree add ../released d7976b9
    PYTHONPATH=../released python tests/released/record.py tests/released

Run it with the oldest libraries that the package allows. They do not open the pickles of newer ones.
"""

import gzip
import inspect
import json
import pickle
import shutil
import sys
from pathlib import Path

import hsic_widgets as hw

if __package__:
    from . import cases
else:
    import cases


def parameters(function):
    """List each argument as its name, its kind and its default."""
    found = [one for one in inspect.signature(function).parameters.values() if one.name[0] != "_"]
    return [
        [one.name, one.kind.name, None if one.default is one.empty else repr(one.default)] for one in found
    ]


def describe(value):
    return parameters(value) if inspect.isfunction(value) or inspect.isclass(value) else None


def is_ours(kind, name):
    owner = next((base for base in kind.__mro__ if name in vars(base)), kind)
    return owner.__module__.startswith("hsic_widgets") and not name.startswith("_")


def public_names():
    names = {}
    for module, prefix in ((hw, ""), (hw.plots, "plots."), (hw.datasets, "datasets.")):
        own = [name for name, value in vars(module).items() if inspect.getmodule(value) is module]
        for name in getattr(module, "__all__", [name for name in own if name[0] != "_"]):
            names[prefix + name] = describe(value := getattr(module, name))
            for member in dir(value) if inspect.isclass(value) else ():
                if is_ours(value, member):
                    names[f"{prefix}{name}.{member}"] = describe(getattr(value, member))
    return names


def names():
    from hsic_widgets._notebook import flags
    from hsic_widgets._notebook.views import VIEWS
    from hsic_widgets._options import CHOICES

    analysis = hw.Analysis(cases.numbers(), "y")
    results = [analysis.select(2), analysis.path(2), analysis.gamma_path(2, [1]), analysis.audit(["a"])]
    results.append(analysis.stability(2, 2))
    panel = hw.Panel(cases.numbers(), "y", 2, synchronous=True)
    return {
        "names": public_names(),
        "defaults": {name: repr(value) for name, value in panel.settings.items() if name in flags.FLAGS},
        "choices": {**CHOICES, "view": list(VIEWS)},
        "flags": {spelt: [name, flags.FLAGS[name].kind] for spelt, name in flags.NAMES.items()},
        "traits": dict.fromkeys(panel.trait_names()),
        "columns": {
            "Analysis": analysis.describe_columns().columns.tolist(),
            **{type(result).__name__: result.to_frame().columns.tolist() for result in results},
        },
    }


def picks():
    found = {}
    for name, (table, options) in cases.CALLS.items():
        selection = hw.select(table(), "y", cases.SPARSITY, **options)
        found[name] = {pick.label: float(f"{pick.weight:.8g}") for pick in selection.picks}
    table = cases.numbers()
    weights = hw.hsic(table.drop(columns="y").to_numpy(), table.y.to_numpy(), cases.SPARSITY)
    return {"select": found, "hsic": {"weights": weights.round(9).tolist()}}


def save(path, value):
    path.with_suffix(".pickle.gz").write_bytes(gzip.compress(pickle.dumps(value), mtime=0))


def saved(folder):
    """Pickle each kind of object, and return what each should still say when it is opened."""
    folder.mkdir(exist_ok=True)
    analyses = {}
    for name, make in cases.ANALYSES.items():
        analysis = make()
        if name == "used":
            analysis._table.sample(30)  # What the audit leaves behind in a table of many thousand rows.
        save(folder / f"analysis_{name}", analysis)
        analyses[name] = {
            "task": analysis.task,
            "shape": analysis.shape,
            "targets": analysis.targets,
            "roles": analysis.describe_columns().role.tolist(),
            "notes": analysis.notes,
            "picks": analysis.select(2).features,
        }
    analysis = hw.Analysis(cases.small(), "y")
    results = {
        "selection": analysis.select(3, keep=hw.At(3), exclude="n5"),
        "automatic": analysis.select(),
        "path": analysis.path(3),
        "gamma_path": analysis.gamma_path(2, [0.3, 2]),
        "audit": analysis.audit(["a"]),
        "stability": analysis.stability(2, 5),
    }
    save(folder / "results", {**results, "cache_info": analysis.cache_info()})
    steps, X, y = cases.pipeline()
    save(folder / "unfitted", steps[0])
    save(folder / "pipeline", steps.fit(X, y))
    return {
        "analyses": analyses,
        "results": {
            name: json.loads(one.to_frame().to_json(orient="split")) for name, one in results.items()
        },
        "pipeline": {"names": steps.get_feature_names_out().tolist(), "score": steps[0].score(X, y)},
    }


def export(folder):
    """Keep the table and the code. The pictures are large, and need nothing of the package to open."""
    shutil.rmtree(folder, ignore_errors=True)
    df = cases.small()
    hw.explore(df, "y", 3, gamma_x=0.5, keep="n1", exclude=["n5"], scale="standard").export(folder)
    for picture in [*folder.glob("*.png"), *folder.glob("*.pdf")]:
        picture.unlink()
    (folder / "selection.py").rename(folder / "selection.py.txt")  # Or pytest and ruff would take it up.


def write(path, sections):
    """Write JSON with a line for each entry."""

    def lines(entries):
        return ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())

    body = ",\n".join(f' "{name}": {{\n{lines(entries)}\n }}' for name, entries in sections.items())
    path.write_text(f"{{\n{body}\n}}\n", encoding="utf-8")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    write(folder / "names.json", names())
    write(folder / "picks.json", picks())
    write(folder / "saved.json", saved(folder / "saved"))
    export(folder / "exported")
