"""What `pumpflow.toml` may say. Nothing here imports a scientific library, so that it loads quickly."""
