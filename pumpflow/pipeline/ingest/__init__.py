"""From a unit's folder to its measures, IMFs and features."""
