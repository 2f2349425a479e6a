"""The model that mixes a network with the linear model."""
