"""Writing a selection to a folder: its tables, code and figures, and one page that holds them all."""

from .folder import write_folder
from .page import OnScreen

__all__ = ["OnScreen", "write_folder"]
