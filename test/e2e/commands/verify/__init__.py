"""`lapidary verify`."""
