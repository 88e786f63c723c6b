"""The largest inputs that are taken, and the refusal of work that cannot fit in memory."""

import psutil

MIN_ROWS = 4
MAX_ROWS = 2_000_000_000
MAX_COLUMNS = 20_000_000
ROW_BYTES = 24
COLUMN_BYTES = 400
WAYS_OUT = "Pass fewer rows or columns, a sparse matrix, or a Dask array on a cluster."


def check_shape(rows: int, columns: int) -> None:
    if rows < MIN_ROWS:
        raise ValueError(f"data must have at least {MIN_ROWS} rows; got n_samples={rows}.")
    if columns < 1:
        raise ValueError("data has no columns. Pass a table with at least one feature.")
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise ValueError(
            f"data is {rows:,} x {columns:,}, about {rows * columns / 1e9:,.0f} GB at a byte a cell. "
            f"The limits are {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns: pass a subset."
        )


def check_room(shape: tuple[int, ...], cells: int) -> None:
    """Refuse, before anything is read, a table whose smallest encoding cannot fit: a byte a stored cell."""
    rows, columns = shape
    require_memory(cells + ROW_BYTES * rows + COLUMN_BYTES * columns, f"A {rows:,} x {columns:,} table")


def require_memory(needed: float, work: str, way_out: str = WAYS_OUT) -> None:
    """Refuse `work` before it allocates, if its estimate in bytes exceeds the free memory."""
    if needed < 2**26:
        return
    free = psutil.virtual_memory().available
    if needed > free:
        raise ValueError(
            f"{work} needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. "
            + way_out
        )
