"""The `%hsic_select` line magic: from the words on a line to a call that opens a panel."""

from .command import register

__all__ = ["register"]
