"""What every other package speaks of. It imports nothing else of ours but errors."""
