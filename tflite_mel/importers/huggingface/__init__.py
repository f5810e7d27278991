"""The feature extractors of Hugging Face's transformers 5.27, as Specs. `translate.py` is the way in.

Every `Spec.load` asks `files.py` whether it has a config, so this file imports nothing.
"""
