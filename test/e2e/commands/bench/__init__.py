"""`lapidary bench`, and the profile behind it."""
