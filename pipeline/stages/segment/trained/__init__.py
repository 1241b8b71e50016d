"""A segmenter learnt from gold words: a linear model of each unit's place in its word."""
