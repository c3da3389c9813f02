"""A module for each file format. Each turns a file into a `Table`."""
