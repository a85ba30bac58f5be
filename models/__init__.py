"""The catalogue of model aliases."""
