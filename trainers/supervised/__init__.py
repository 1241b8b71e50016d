"""What the classifier, the tagger and the segmenter share."""
