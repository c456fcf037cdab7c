"""Why another tool's AP is not COCO's."""
