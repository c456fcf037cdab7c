"""Sizes past which input is refused. The manual states them."""

MAX_KEYPOINTS = 10_000
MAX_INSTANCES_PER_IMAGE = 10_000
MAX_UNPACKED_BYTES = 2**30
