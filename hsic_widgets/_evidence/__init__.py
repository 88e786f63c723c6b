"""Checks on a selection: chance, the audit, the automatic size and stability."""
