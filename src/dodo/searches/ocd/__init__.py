"""The ocd search is that of Schmidl and Waack's paper, and finds rules between lists of columns."""
