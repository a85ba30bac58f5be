"""From a file or a folder to rows."""
