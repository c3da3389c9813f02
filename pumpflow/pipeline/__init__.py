"""The steps from a folder of recordings to verdicts, over the store. Assets and commands are thin fronts to these."""
