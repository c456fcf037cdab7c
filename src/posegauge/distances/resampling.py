from posegauge.evaluation.resampling import RESAMPLES, Resampling  # noqa: F401
