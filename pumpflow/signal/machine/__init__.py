"""What a vibration analyst measures: speed, velocity, and the lines of each fault. `examination.py` is the way in."""
