"""Ground truth and predictions, joined by image, category and keypoint name, and checked."""
