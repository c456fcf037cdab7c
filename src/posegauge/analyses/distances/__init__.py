"""The errors of every labelled point in 2D or 3D, and confidence cut-offs. Needs no sigmas."""
