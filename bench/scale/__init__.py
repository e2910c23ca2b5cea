"""The measurements of `./dev scale` that are written in Python."""
