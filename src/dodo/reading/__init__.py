"""From a file or a frame to a ranked table."""
