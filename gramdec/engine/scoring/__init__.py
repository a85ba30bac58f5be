"""Searches over the model's probabilities: choosing a label, and aligned sampling."""
