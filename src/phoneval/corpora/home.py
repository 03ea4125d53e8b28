from phoneval.corpora.catalogue import corpus_folder

__all__ = ["corpus_folder"]
