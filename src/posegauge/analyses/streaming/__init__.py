"""Evaluation in pieces: batches in a training loop, and shards on many machines."""
