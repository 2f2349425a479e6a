"""The linear model: an SVM or ridge regression on n-grams and embeddings."""
