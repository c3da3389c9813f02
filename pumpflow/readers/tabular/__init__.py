"""From a table of cells to a recording: finding the header, and the role of each column."""
