"""Compiled building blocks that work on Arrow's buffers without the GIL."""
