"""The corpus folder: how it is written, resumed, committed and read."""
