"""Sets of token rules: our own, Korean morphemes, and those of Keras and scikit-learn."""
