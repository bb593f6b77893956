"""The page that tells a shop what to ship."""
