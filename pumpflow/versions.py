"""The version of each step. Raise one whenever that step's results change, and what it made is made again.

They stand apart from the steps, so that a sensor can tell what is stale without importing those. None of them
disables a model. Each group of features has a version of its own, in `signal/features/groups.py`.
"""

STORE_FORMAT = 2
READING = 2
MEASURES = 1
EEMD = 1
LEARNING = 2
JUDGING = 1
REPORTS = 3
