"""The processes that live inside a lab's namespaces."""
