"""Where units stand, and the pages that say so. It takes dataclasses and arrays, and returns text.

`axes` and `svg` draw; `unit_charts` and `model_charts` say what is drawn; `health` and `evaluation` fill the
templates.
"""
