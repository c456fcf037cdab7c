"""Drop-in ``COCO`` and ``COCOeval`` for keypoints: see ``pycocotools`` and ``xtcocotools``."""
