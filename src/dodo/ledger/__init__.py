"""The ledger records which tasks have an outcome. Only it says that a run is complete."""
