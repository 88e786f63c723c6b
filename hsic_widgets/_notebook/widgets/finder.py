"""Finding a column by part of its name."""

import heapq

import pandas as pd

from .. import words


class Finder:
    """Ignores case and the order of words. An exact name comes first, then those that start alike."""

    def __init__(self, labels: pd.Index) -> None:
        self.labels = labels
        self._names = [words.name(label).casefold() for label in labels]

    def find(self, query: str, most: int) -> tuple[list[int], int]:
        """Return the positions of the best matches, and how many match in all."""
        query, names = query.strip().casefold(), self._names
        first, *others = query.split() or [""]
        found = [column for column, name in enumerate(names) if first in name]
        for word in others:
            found = [column for column in found if word in names[column]]
        best = heapq.nsmallest(most, found, key=lambda j: (not names[j].startswith(query), len(names[j])))
        return best, len(found)
