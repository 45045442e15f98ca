"""The questions that a model answers. Each method is a thin layer over the SQL function of its name."""
