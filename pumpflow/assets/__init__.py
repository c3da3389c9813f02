"""A fleet's Dagster assets and their checks. Each calls the pipeline and reports metadata.

The pipeline is imported inside the asset bodies: every process of Dagster's loads these modules, and most
of them need no scientific library.
"""
