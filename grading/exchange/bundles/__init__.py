"""A whole study in one zip file. docs/bundle-format.md describes the format."""
