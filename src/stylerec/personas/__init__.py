"""Style personas from pictures: a frozen network, a new last layer and a KL loss."""
