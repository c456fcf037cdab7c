"""posegauge inside trainers: see ``torchmetrics`` and ``ultralytics``."""
