"""From the fleet's labels and events to a model version and a model of remaining life."""
