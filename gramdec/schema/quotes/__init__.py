"""Quotes: strings that are a stretch of a source, which may differ for every answer."""
