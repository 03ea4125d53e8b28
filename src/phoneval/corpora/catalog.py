from phoneval.corpora.catalogue import CATALOGUE as CATALOG
from phoneval.corpora.catalogue import CorpusEntry as Entry

__all__ = ["CATALOG", "Entry"]
