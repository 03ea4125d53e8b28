from phoneval.benchmark import leaderboard


def published(table: str) -> dict[str, dict[str, float]]:
    rows = leaderboard.published(table).items()
    return {system: {name: cell.value for name, cell in cells.items()} for system, cells in rows}
