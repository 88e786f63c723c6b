"""The sliders and choosers. They show what has been asked for, which runs ahead of the result."""

import math
from functools import partial
from typing import Any

import ipywidgets as w

from .._options import OPTIONS
from . import words
from .parts import Parts, assign, flag
from .settings import handle, retargeting, same

GAMMA_RANGE = (0.02, 20)
GAMMA_STEP = 3 / 35
"""In powers of ten: a step that reaches both ends, and the default to two digits."""
SLIDER_END = 30
MOST_TARGETS = 2000

TIPS = {
    "sparsity": "How many features to select",
    "gamma_x": "Larger values let each feature's kernel see finer detail",
    "gamma_y": "Larger values let the target's kernel see finer detail",
    "method": "How the features are chosen",
    "kernel_x": "The features' kernel. Categories always get the delta kernel",
    "kernel_y": "The target's kernel",
    "scale": "Normal scores, z-scores or raw values",
    "task": "Whether the target is a quantity or a class",
    "missing": "What to do with missing values in features",
    "debias": "Subtract each feature's chance-level relevance",
    "norm": "The norm of the ball for max_hsic_weights",
    "radius": "The radius of the ball for max_hsic_weights",
}


def _setting(parts: Parts, kind: type, name: str, **traits: Any) -> Any:
    def ask(value: Any) -> None:
        parts.state.change({name: value})

    return parts.control(kind, name, ask, description=name, tooltip=TIPS[name], **traits)


class Controls:
    """The controls that are always in sight."""

    def __init__(self, parts: Parts, find: Any) -> None:
        self._state = state = parts.state
        self.slider_end = SLIDER_END
        self._sparsity = _setting(parts, w.IntSlider, "sparsity", min=0)
        self._auto = parts.control(
            w.ToggleButton,
            "auto",
            self._set_auto,
            description="auto",
            tooltip="Choose the sparsity from the data",
        )
        self._gammas = {
            name: parts.control(
                w.FloatLogSlider,
                name,
                partial(self._set_gamma, name),
                description=name,
                tooltip=TIPS[name],
                step=GAMMA_STEP,
                readout_format=".2g",
            )
            for name in ("gamma_x", "gamma_y")
        }
        self._method = _setting(parts, w.Dropdown, "method", options=OPTIONS["method"].choices)
        self._target = parts.control(w.Dropdown, "target", self._set_target, description="target")
        labels = state.shown.analysis.labels
        listed = range(len(labels) if len(labels) <= MOST_TARGETS else 0)
        self._targets = [(words.name(label), label) for label in state.annotations]
        self._targets += [(words.name(labels[j]), handle(labels, j)) for j in listed]
        self._target.tooltip = "What to explain" + ("" if listed else ". Search below for another column")
        self._target_shown: Any = None
        self.widget = parts.box(
            "controls",
            parts.box("line", self._sparsity, self._auto),
            *self._gammas.values(),
            self._method,
            self._target,
            find,
        )

    def _set_auto(self, on: bool) -> None:
        self._state.change({"sparsity": "auto" if on else max(1, self._sparsity.value)})

    def _set_gamma(self, name: str, value: float) -> None:
        self._state.change({name: float(f"{value:.2g}")})

    def _set_target(self, number: int) -> None:
        state, target = self._state, self._targets[number][1]
        state.change(retargeting(state.shown.analysis.labels, state.wanted, target))

    def refresh(self) -> None:
        state = self._state
        wanted, shown, live = state.wanted, state.shown, not state.worker.synchronous
        is_auto = wanted["sparsity"] == "auto"
        size = len(shown.selection.picks) if is_auto else wanted["sparsity"]
        end = max(size, min(self.slider_end, shown.analysis.shape[1]))
        self.slider_end = max(self.slider_end, size)
        start = min(size, max(1, len(wanted["keep"])))
        with self._sparsity.hold_trait_notifications():
            assign(self._sparsity, min=start, max=end, value=size, continuous_update=live)
        assign(self._auto, value=is_auto)
        for name, slider in self._gammas.items():
            low, high = min(GAMMA_RANGE[0], wanted[name]), max(GAMMA_RANGE[1], wanted[name])
            # The slider's own value is left alone while it rounds to the setting, so as not to fight a drag.
            value = slider.value if float(f"{slider.value:.2g}") == wanted[name] else wanted[name]
            with slider.hold_trait_notifications():
                assign(slider, min=math.log10(low), max=math.log10(high), value=value, continuous_update=live)
        is_linear = wanted["method"] == "linear"
        has_classes = shown.analysis.task == "classification" and wanted["kernel_y"] == "auto"
        no_width = has_classes or wanted["kernel_y"] in ("linear", "delta")
        assign(self._gammas["gamma_x"], disabled=is_linear)
        assign(self._gammas["gamma_y"], disabled=is_linear or no_width)
        assign(self._method, value=wanted["method"])
        self._refresh_target()

    def _refresh_target(self) -> None:
        state, target = self._state, self._state.wanted["target"]
        if target is self._target_shown:
            return
        number = next((i for i, (_, known) in enumerate(self._targets) if same(known, target)), None)
        if number is None:
            if target is not state.shown.settings["target"]:
                return  # Its name is known once it has been read.
            number = 0
            self._targets.insert(0, (words.target_name(state.shown, state.sources), target))
        options = tuple((text, i) for i, (text, _) in enumerate(self._targets))
        assign(self._target, options=options, value=number)
        self._target_shown = target


class Options:
    """The rarer options, which are made when their drawer is first opened."""

    def __init__(self, parts: Parts, controls: Controls) -> None:
        self._state = state = parts.state
        self._controls = controls
        self._settings = {
            name: _setting(
                parts, w.Dropdown, name, options=[(str(one), one) for one in OPTIONS[name].choices]
            )
            for name in ("kernel_x", "kernel_y", "scale", "task", "missing", "debias", "norm")
        }
        self._settings["radius"] = _setting(parts, w.FloatText, "radius", step=0.1)
        self._end = parts.control(
            w.IntText,
            "end",
            self._set_end,
            description="slider end",
            tooltip="The sparsity slider's largest value",
        )
        self._audit = parts.control(
            w.Checkbox, "audit", state.set_auditing, description="audit each selection", indent=False
        )
        self._synchronous = parts.control(
            w.Checkbox,
            "synchronous",
            self._set_synchronous,
            description="synchronous",
            tooltip="Work without a thread, for front ends where the picture does not follow the sliders",
            indent=False,
        )
        self.widget = parts.box(
            "drawer options", *self._settings.values(), self._end, self._audit, self._synchronous
        )

    def _set_end(self, end: int) -> None:
        self._controls.slider_end = max(1, end)
        self._state.change({})

    def _set_synchronous(self, on: bool) -> None:
        self._state.worker.synchronous = on
        self._state.change({})

    def refresh(self) -> None:
        state = self._state
        for name, widget in self._settings.items():
            if name in OPTIONS and OPTIONS[name].choices:
                # A dropdown reads the value None as "no choice", so go by position.
                assign(widget, index=OPTIONS[name].choices.index(state.wanted[name]))
            else:
                assign(widget, value=state.wanted[name])
        for name in ("norm", "radius"):
            flag(self._settings[name], "hidden", state.wanted["method"] != "max_hsic_weights")
        assign(self._end, value=self._controls.slider_end)
        assign(self._audit, value=state.auditing)
        assign(self._synchronous, value=state.worker.synchronous)
