"""These modules test claims and rules on the rows of a table. The searches and the checks both use them."""
