"""Schedule arithmetic and one small sender per kind of channel. Nothing here knows the models."""
