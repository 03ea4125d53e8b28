from phoneval.formats.scoring.saving import save_score as save_score
