"""The public functions. Each joins some of the layers below: reading, a search, a report."""
