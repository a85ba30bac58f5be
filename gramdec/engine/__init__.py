"""From a model and requests to answers. docs/architecture.md follows one through."""
