"""The charts and the pages that say where units stand and how good a model is. Dataclasses go in, text comes out.

Each chart is a Vega-Lite specification, defined once in `unit_charts`, `signal_charts` or `model_charts`. The
reports and Dagster show it as a still picture, and the console lets the browser draw it.
"""
