"""The estimators. `recipes.py` lists them."""
