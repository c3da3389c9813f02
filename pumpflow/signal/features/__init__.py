"""The features that a classifier learns from: a row for each window of a waveform."""
