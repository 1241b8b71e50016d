"""An encoder-decoder with attention, trained on sentence pairs."""
