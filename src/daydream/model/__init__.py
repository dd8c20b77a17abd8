"""Tokenizers, the network, its training and the sampler."""
