"""The record of which tasks have an outcome. Only it says that a run is complete."""
