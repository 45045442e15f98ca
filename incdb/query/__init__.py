"""The questions that a model answers. Each is declared in `questions`, and answered by SQL of its name."""
