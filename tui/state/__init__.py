"""What the user is working on. Nothing here draws, and only `decoder` loads MLX."""
