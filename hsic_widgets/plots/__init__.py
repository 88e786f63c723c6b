"""Pictures of results. Each function takes a result and an optional `ax`, or a `figure` for a grid."""

from ._checks import audit, stability
from ._marginals import marginals
from ._paths import gamma_path, path
from ._redundancy import redundancy
from ._support import support

__all__ = ["audit", "gamma_path", "marginals", "path", "redundancy", "stability", "support"]
