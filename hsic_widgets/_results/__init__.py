"""What an analysis returns: frozen records with a table, a text form and an HTML form."""

from .checks import Audit, Finding, NullCheck, Stability
from .effects import Effects
from .evaluation import Evaluation
from .numbers import Effect, TreatmentEffect
from .paths import GammaPath, SelectionPath
from .ranking import Inquiry, Ranking
from .selection import Pick, Selection, Substitute, Suggestion

__all__ = [
    "Audit",
    "Effect",
    "Effects",
    "Evaluation",
    "Finding",
    "GammaPath",
    "Inquiry",
    "NullCheck",
    "Pick",
    "Ranking",
    "Selection",
    "SelectionPath",
    "Stability",
    "Substitute",
    "Suggestion",
    "TreatmentEffect",
]
