"""What starts a fleet's jobs: its sensor, its schedule and `pumpflow run`; and the Dagster instance they share."""
