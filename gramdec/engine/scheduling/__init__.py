"""Forms the forward passes. It decides no token."""
