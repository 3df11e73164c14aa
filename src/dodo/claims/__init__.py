"""A claim is the smallest kind of rule, and every order rule comes down to some claims.

It says that a *target* (`[] -> a`, `a ~ b` or `a ~ b desc`) holds within each group of rows that agree on a
*context*, which is a set of columns. `{van}: day ~ km` is a claim.
"""
