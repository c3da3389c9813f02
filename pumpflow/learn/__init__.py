"""From labelled readings to a model."""
