"""Files in and out: transcripts, tables, annotations, audio and results."""
