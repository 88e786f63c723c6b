"""Cutting a magic's line into words, only outside brackets and quotes."""

from typing import NamedTuple

BRACKETS = {"(": ")", "[": "]", "{": "}"}


class Line(NamedTuple):
    """The words as typed, and what was left open: a quote, a closing bracket, or nothing."""

    words: list[str]
    quiet: bool
    unclosed: str


def split(line: str) -> Line:
    """Split at spaces, drop a trailing comment, and note a trailing semicolon.

    Examples
    --------
    >>> split('df.drop(columns=["a", "b c"]) --target="sale price";  # why').words
    ['df.drop(columns=["a", "b c"])', '--target="sale price"']
    """
    words, quote, escaped = [""], "", False
    awaited: list[str] = []
    for letter in line:
        if quote:
            quote = "" if letter == quote and not escaped else quote
            escaped = letter == "\\" and not escaped
        elif letter in "'\"":
            quote = letter
        elif letter in BRACKETS:
            awaited.append(BRACKETS[letter])
        elif awaited and letter == awaited[-1]:
            awaited.pop()
        elif not awaited and letter == "#" and (not words[-1] or words[-1][-1] in ";'\")]}"):
            break
        elif not awaited and letter.isspace():
            words.append("")
            continue
        words[-1] += letter
    words = [word for word in words if word]
    unclosed = quote or "".join(awaited[-1:])
    quiet = bool(words) and not unclosed and words[-1].endswith(";")
    if quiet:
        words[-1:] = filter(None, [words[-1].rstrip(";")])
    return Line(words, quiet, unclosed)
