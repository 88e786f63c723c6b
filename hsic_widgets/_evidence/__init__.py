"""The evidence for features, whatever method chose them: p-values, and all that stands on them."""
