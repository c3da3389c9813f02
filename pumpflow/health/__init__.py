"""From readings to symptoms, and from symptoms to levels. These are pure functions: no files and no clock."""
