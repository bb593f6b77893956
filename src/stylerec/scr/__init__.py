"""Style Conditioned Recommendations (Iqbal, Aryafar and Anderton, 2019)."""
