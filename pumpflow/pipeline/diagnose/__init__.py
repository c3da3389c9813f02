"""From measures, features and the serving model to each unit's history and standing."""
