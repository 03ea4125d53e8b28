from phoneval.benchmark import summary

MARKS = {name: mark[:2] for name, mark in summary.MARKS.items()}
