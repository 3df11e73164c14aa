"""Runners take the tasks that a ledger lacks, run them somewhere, and record their outcomes."""
