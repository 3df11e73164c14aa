"""A rule is a body of some kind with its options. These modules parse rules and the files that hold them."""
