"""From a table and solve options to a `Selection`."""
