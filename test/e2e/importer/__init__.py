"""What the importer accepts and rejects, where that takes more than a lit test."""
