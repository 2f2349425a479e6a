"""Pretrained models that give each text a vector."""
