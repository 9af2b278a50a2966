"""The data on which the default shield's tagger is trained, tuned and tested. `train_tagger.py` trains it."""
