"""How the bridges get from one plan to the next without losing a frame."""
