"""The interface that every recommender shares, and the baselines that any new one must beat."""
