"""A seeded synthetic sample: stick figures, two models and two annotators."""
