"""Finding bad frames without labels. Each step reads only what those before it made.

1. ``reading`` turns a file into a ``Recording`` for each video; ``files`` keeps one file open.
2. ``following`` links instances into paths, one for each animal, and undoes exchanges.
3. ``body`` takes travel and turning out, and ``novelty`` compares each pose with similar ones.
   Together they are the ``Evidence``.
4. Each check in ``individual_checks`` and ``keypoint_checks`` turns that into ``Findings``. To add
   one, write its function and list it at the end of its module.
5. ``scoring`` joins the findings into a score for each frame, and ``summary`` into a line.
6. ``picking`` chooses frames to label, and ``handover`` writes them for the labelling tools.
"""
