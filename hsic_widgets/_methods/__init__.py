"""A design and solve options in, a choice of features out."""
