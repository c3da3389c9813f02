# For Dagster's own commands in a checkout. PUMPFLOW_PROJECT names the project; the default is the demo's.
load_from:
  - python_module: pumpflow.definitions
