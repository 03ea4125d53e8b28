"""Does a recogniser listen or guess? Each analysis reads the store and saves one result."""
