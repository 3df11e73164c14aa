"""Each kind of rule is one module or folder here. `kind.py` says what it must do."""
