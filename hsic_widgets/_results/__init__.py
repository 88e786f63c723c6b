"""What an analysis returns: frozen records with a table, a text form and an HTML form."""

from .checks import Audit, Finding, Stability
from .paths import GammaPath, SelectionPath
from .selection import Pick, Selection, Substitute, Suggestion

__all__ = [
    "Audit",
    "Finding",
    "GammaPath",
    "Pick",
    "Selection",
    "SelectionPath",
    "Stability",
    "Substitute",
    "Suggestion",
]
