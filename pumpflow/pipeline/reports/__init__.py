"""Gathering from the store what the reports show."""
