"""Everything derived from the recordings, as files: where each lives, its schema, and how it is written."""
