"""Spreads a search over a ring of equal peers, one on each node of a Ray cluster.

The protocols are state machines: events and the time go in, and messages come out. They keep the nodes busy.
A fault in them, or a lost message, costs time and never a result, because the ledger decides what is done.
Only `actor`, `client` and `connection` know of Ray, threads or the clock.
"""
