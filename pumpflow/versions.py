"""Version numbers that name stored files. Raise one whenever that step's results change.

They stand apart from the steps so that a sensor can tell what is stale without importing NumPy.
"""

STORE_FORMAT = 1

READING = 1
EEMD = 1
FEATURES = 1
LEARNING = 1
REPORTS = 1
