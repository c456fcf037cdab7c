"""Writing any supported format as COCO."""
