"""The command line, above `pipeline` and `trainers`."""
