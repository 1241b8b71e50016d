"""A model that gives each token a tag: a part of speech, or a part in an entity."""
