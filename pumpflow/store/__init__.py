"""The files that pumpflow keeps: where each lives, its schema, and how it is written.

Derived files can be deleted and made again. The record cannot, so it is only ever added to.
"""
