"""Graph algorithms on plain adjacency lists. They know nothing of fabrics."""
