"""The compiler from a fabric and its faults to every bridge's rules. See docs/pipeline.md."""
