"""Files and folders, by their formats."""
