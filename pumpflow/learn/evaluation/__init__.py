"""How well a recipe does on readings that it did not train on."""
