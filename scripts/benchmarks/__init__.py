"""cellring beside its baselines. Run with scripts/benchmark."""
