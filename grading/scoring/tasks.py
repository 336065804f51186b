"""Background jobs of scoring."""
