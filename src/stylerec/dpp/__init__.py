"""Low-rank determinantal point processes for baskets (Gartrell, Paquet and Koenigstein, 2016)."""
