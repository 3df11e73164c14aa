"""Reports put results into words and pictures. They decide nothing about rules."""
