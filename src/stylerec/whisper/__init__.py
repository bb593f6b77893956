"""From a typed request to items (Sevegnani and others, 2022). Unrelated to the speech model."""
