"""Where pictures are kept: image files, video files and SLEAP's packages."""
