"""Which phones a transcript probe relies on."""
