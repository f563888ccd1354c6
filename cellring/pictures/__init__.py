"""Pictures of fabrics and of measurements, in Matplotlib."""
