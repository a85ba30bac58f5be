"""A bounded search for a short text with two parse trees. Finding none proves nothing."""
