"""Gathering from the store what the reports, the console and notebooks show."""
