"""This report is one HTML page that works offline."""
