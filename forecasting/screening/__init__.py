"""The check of new data: which counts do not continue the history, and are held back from the model."""
