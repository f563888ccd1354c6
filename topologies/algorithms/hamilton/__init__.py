"""Hamiltonian cycles in any graph: quick to find by rotations, and refuted with a reason."""
