"""The steps from a folder of recordings to levels, over the store. `plan.py` says which of them are due.

Assets and commands are thin fronts to these.
"""
