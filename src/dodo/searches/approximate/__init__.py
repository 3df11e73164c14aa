"""The approximate search finds every minimal claim that holds on all but a few rows."""
