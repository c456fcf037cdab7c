"""Small tools that know nothing of poses: arrays, threads, text and atomic output."""
