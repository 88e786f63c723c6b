"""Tab completion of the magic's flags, their choices, and column names."""

import json
import re
from itertools import islice
from typing import Any

from IPython.core import completer
from IPython.core.interactiveshell import InteractiveShell

from .flags import FLAGS, NAMES, choices, labels_of
from .line import split

CALL = re.compile(r"\s*(?:[\w.,\s]+=\s*)?%hsic_select\s(.*)")
MOST = 500


def _word(label: object, quote: str) -> str | None:
    """Write a label as the magic reads it."""
    if not isinstance(label, str):
        return str(label) if isinstance(label, int) and not quote else None
    if not quote and re.fullmatch(r"[^\W\d][\w.-]*", label):
        return label
    return repr(label) if quote == "'" else json.dumps(label, ensure_ascii=False)


def suggestions(line: str, namespace: dict[str, Any]) -> tuple[str, list[str]] | None:
    """Return the word being typed and what it could become, or None to leave it to Python."""
    if (call := CALL.fullmatch(line)) is None:
        return None
    words, _, unclosed = split(call[1])
    typed = words.pop() if words and (unclosed or not line[-1].isspace()) else ""
    if typed.startswith("-") and "=" not in typed:
        return typed, [
            flag for flag in (*NAMES, "--help") if flag.startswith(typed) and flag.startswith("--")
        ]
    if typed.startswith("-"):
        flag, _, typed = typed.partition("=")
        words.append(flag)
    last = next((word for word in reversed(words) if word.startswith("-")), "")
    if last not in NAMES or typed.startswith("{") or FLAGS[NAMES[last]].kind == "switch":
        return None
    if FLAGS[NAMES[last]].kind == "value":
        listed = [choice for choice in choices(NAMES[last]) if choice.startswith(typed)]
        return (typed, listed) if last == words[-1] else None
    # Completing must not run the user's code, so names come from the expression's first variable.
    variable = re.match(r"\w*", words[0])
    labels = labels_of(namespace.get(variable[0])) if variable else []
    quote = typed[:1] if typed[:1] in ("'", '"') else ""
    start = typed.removeprefix(quote).casefold()
    found = (_word(label, quote) for label in labels if str(label).casefold().startswith(start))
    return typed, list(islice(filter(None, found), MOST))


def add_completer(shell: InteractiveShell) -> None:
    """Hook `suggestions` into the shell, in place of any from an earlier load."""
    if not hasattr(completer, "context_matcher"):  # Before IPython 8.6.
        shell.set_hook("complete_command", _complete_word, re_key=CALL.pattern)
        return

    @completer.context_matcher(identifier="hsic_widgets", priority=100)
    def complete(context: completer.CompletionContext) -> completer.SimpleMatcherResult:
        if (found := suggestions(context.text_until_cursor, shell.user_ns)) is None:
            return {"completions": []}
        completions = [completer.SimpleCompletion(text, type="param") for text in found[1]]
        return {"completions": completions, "matched_fragment": found[0], "suppress": True}

    matchers = shell.Completer.custom_matchers
    matchers[:] = [one for one in matchers if getattr(one, "matcher_identifier", "") != "hsic_widgets"]
    matchers.append(complete)


def _complete_word(shell: InteractiveShell, event: Any) -> list[str] | None:
    """Serve an old IPython, which replaces only the text after the last space or quote."""
    if (found := suggestions(event.text_until_cursor, shell.user_ns)) is None:
        return None
    return [text[len(found[0]) - len(event.symbol) :] for text in found[1]]
