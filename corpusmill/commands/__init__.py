"""One file per group of commands. Each imports what is slow to load only when it runs."""
