"""Python types as schemas, through Pydantic, which is imported only when a type is compiled."""
