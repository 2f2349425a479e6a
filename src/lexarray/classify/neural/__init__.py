"""The neural models, on PyTorch."""
