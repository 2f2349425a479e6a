"""Word vectors and classifiers, learned from the engine's ids and matrices."""
