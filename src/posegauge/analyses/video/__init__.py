"""What tracking and screening share: the order of frames, tracks, and timelines."""
