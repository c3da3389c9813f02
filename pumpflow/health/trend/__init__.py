"""The `trend` witness: it compares each reading of a measurement point with that point's own baseline."""
