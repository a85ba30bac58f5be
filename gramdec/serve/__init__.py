"""A server for OpenAI's and Anthropic's APIs, with constraints enforced. Needs the `serve` extra.

Each API has a folder, whose `request` lowers a body to a `Query` and whose `reply` spells events.
"""
