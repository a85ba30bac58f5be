"""Shapes to rules, a file for each kind of JSON value."""
