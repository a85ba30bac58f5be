"""Rules for arrays."""
