"""What a trip, a score or a conversion came to, as text and as self-contained pages."""
