"""Models from Hugging Face: fine-tuned as classifiers or taggers, or used as they come."""

from pipeline import require_extra

require_extra("pretrained", "transformers")
