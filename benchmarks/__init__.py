"""Speed and memory targets, each measured beside its peer. `make bench` runs them all."""
