"""Background jobs of the sandbox."""
