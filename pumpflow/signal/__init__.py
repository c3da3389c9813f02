"""Arrays in, arrays out: cutting waveforms into windows, decomposing them, and measuring their features."""
