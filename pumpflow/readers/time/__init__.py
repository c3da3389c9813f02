"""Dates, times of day and sample rates, as files spell them."""
