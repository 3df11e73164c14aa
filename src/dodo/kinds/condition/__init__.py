"""Conditions in SQL, which may look at the row before and at the group, such as `total = net + tax`."""
