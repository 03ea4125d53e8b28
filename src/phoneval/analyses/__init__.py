"""What lies behind a score. Each analysis is a folder, and a row in `registry.py`."""
