"""The library behind the book Recommending with Style."""
