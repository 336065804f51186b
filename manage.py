#!/usr/bin/env python
"""Runs the `firsttry` commands, and Django's own beside them."""

from grading.site.cli import manage

if __name__ == "__main__":
    manage()
