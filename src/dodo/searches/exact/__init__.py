"""The exact search finds every minimal claim that holds on all rows. Users know it as `complete`."""
