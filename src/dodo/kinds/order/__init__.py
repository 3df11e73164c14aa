"""Order rules, such as `{van}: day -> km`."""
