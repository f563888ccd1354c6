import signal

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")

# A shell ignores Ctrl-C in background jobs, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
