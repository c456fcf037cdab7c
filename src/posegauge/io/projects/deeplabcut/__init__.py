"""DeepLabCut 2 and 3."""
