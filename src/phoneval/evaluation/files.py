from phoneval.formats.scoring.files import compare_files as compare_files
from phoneval.formats.scoring.files import score_files as score_files
