"""Word vectors: word2vec, subwords and GloVe. Only `module` imports torch."""
