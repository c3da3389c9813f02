"""The pages that say where units stand and how good a model is. It takes dataclasses and arrays, and returns text.

`axes` and `svg` draw; `unit_charts` and `model_charts` say what is drawn; `health` and `evaluation` fill the
templates.
"""
