"""A schema as people write it, in JSON or YAML, to a document of subschemas."""
