"""The supported search finds the claims and keys that chance does not explain. `dodo suggest` runs it."""
