"""Models that give each text a class."""
