"""The `%hsic_select` line magic."""

from typing import Any

import traitlets
from IPython.core.error import UsageError
from IPython.core.magic import Magics, line_magic, magics_class, needs_local_scope, no_var_expand
from IPython.display import Image, display

from .._results import Selection
from .._table.labels import as_list
from . import flags
from .complete import matcher
from .line import split
from .panel import Panel, open_panel
from .session import is_rich, mute, reporting, session
from .settings import DEFAULTS
from .state import State, explain

UNSET = {
    **DEFAULTS,
    **dict.fromkeys(("gamma", "gamma_x", "gamma_y", "keep", "exclude", "truth")),
    **{"view": "support", "audit": True, "synchronous": False, "static": False},
}
_Defaults: Any = type(
    "_Defaults",
    (Magics,),
    {name: traitlets.Any(UNSET[name], help=flag.help).tag(config=True) for name, flag in flags.FLAGS.items()},
)


class _Reader:
    """Turns words into values, and remembers the expression behind each for the exported code."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace
        self.sources: list[tuple[Any, str]] = []

    def evaluate(self, expression: str) -> Any:
        try:
            value = eval(expression, self.namespace)
        except Exception as error:
            raise UsageError(f"Cannot evaluate {expression}: {type(error).__name__}: {error}") from error
        self.sources.append((value, expression))
        return value

    def columns(self, name: str, words: list[str], data: Any) -> Any:
        labels = flags.labels_of(data)
        values = [flags.label(word, labels, self.evaluate) for word in words]
        for word, value in zip(words, values, strict=True):
            if value is word and word not in labels and word in self.namespace:
                is_near = word.casefold() in {str(label).strip().casefold() for label in labels}
                if not is_near:
                    flag = flags.spelling(name)
                    raise UsageError(
                        f"There is no column {word!r}. For the variable, write {flag} {{{word}}}."
                    )
        if len(values) == 1:
            return values[0]
        # Beside other words, an array given for these is one more column of values, not a list of labels.
        whole = name in ("target", "covariates")
        parts = [[one] if whole and not isinstance(one, list) else as_list(one) for one in values]
        joined = [item for part in parts for item in part]
        texts = [
            word[1:-1] if flags.is_expression(word) else repr(one)
            for word, one in zip(words, values, strict=True)
        ]
        stars = ["*" * isinstance(one, list) + text for one, text in zip(values, texts, strict=True)]
        self.sources.append((joined, f"[{', '.join(stars)}]"))
        return joined


@magics_class
class HSICMagics(_Defaults):
    """``%config HSICMagics.<option> = value`` sets the default of any flag."""

    @no_var_expand
    @needs_local_scope
    @line_magic
    def hsic_select(self, line: str, local_ns: dict[str, Any] | None = None) -> Panel | Selection | None:
        words, quiet, unclosed = split(line)
        if unclosed:
            raise UsageError(f"The line lacks a closing {unclosed}. Put a name that has one in quotes.")
        positional, given = flags.parse(words)
        if given.pop("help", False):
            print(flags.help_text())
            return None
        reader = _Reader({**self.shell.user_ns, **(local_ns or {})})
        data, options = self._read(positional, given, reader)
        try:
            if options.pop("static"):
                return self._static(data, options, quiet)
            return open_panel(self.shell, data, options, reader.sources, show=not quiet)
        except (ValueError, MemoryError) as error:
            raise UsageError(explain(error)) from error

    hsic_select.__doc__ = flags.help_text()

    def _read(
        self, positional: list[str], given: dict[str, Any], reader: _Reader
    ) -> tuple[Any, dict[str, Any]]:
        if not positional:
            raise UsageError(f"The data is missing: it comes first, as in {flags.USAGE}.")
        if len(positional) > 2:
            raise UsageError(
                f"Expected DATA and at most a TARGET; got {len(positional)} words: {' '.join(positional)}. "
                "Put an expression that has spaces in parentheses."
            )
        if len(positional) == 2 and "target" in given:
            raise UsageError(f"The target is given twice: as {positional[1]} and with --target. Remove one.")
        data, *target = (reader.evaluate(word[1:-1] if _is_braced(word) else word) for word in positional)
        options = {name: getattr(self, name) for name in flags.FLAGS}
        if "gamma" in given:
            options.update(gamma_x=None, gamma_y=None)
        for name, words in given.items():
            kind = flags.FLAGS[name].kind
            if kind == "columns":
                options[name] = reader.columns(name, words, data)
            else:
                options[name] = words if kind == "switch" else flags.value(words, reader.evaluate)
        if target:
            options["target"] = target[0]
        elif "target" not in given and options["target"] is None:
            raise UsageError(
                "The target is missing. Name a column with --target, or put values after the data."
            )
        return data, options

    def _static(self, data: Any, options: dict[str, Any], quiet: bool) -> Selection:
        memory = session(self.shell)
        own = {name: options.pop(name) for name in ("truth", "view", "audit", "synchronous")}
        with reporting(self.shell, options["progress"]):
            state = State(data, options, reuse=memory.last, **own)
        shown, memory.last = state.shown, state.shown.analysis
        if not quiet:
            display(shown.selection)
        if not quiet and is_rich(self.shell):
            from .picture import Painter

            shown.linear = state.linear(shown) if state.view == "support" else None
            picture = Painter()(state.view, shown, state.result(state.view, shown))
            display(Image(picture.png, width=picture.width, height=picture.height))
        mute(self.shell, shown.selection)
        return shown.selection


def _is_braced(word: str) -> bool:
    """Tell {name} from a dict of columns."""
    return flags.is_expression(word) and ":" not in word.partition("[")[0]


def register(shell: Any) -> None:
    shell.register_magics(HSICMagics)
    matchers = shell.Completer.custom_matchers
    matchers[:] = [one for one in matchers if getattr(one, "matcher_identifier", "") != "hsic_widgets"]
    matchers.append(matcher(shell))
