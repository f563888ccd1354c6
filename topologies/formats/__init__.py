"""Graph files in, and NetworkX graphs out."""
