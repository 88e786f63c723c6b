"""The additive model of the target, and every test and search that is read from it."""
