"""Results as Markdown, ready for the manual."""


def table_line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def print_table(header: list[str], rows: list[str]) -> None:
    if rows:
        print(table_line(*header), "|---" * len(header) + "|", *rows, "", sep="\n")


def duration(seconds: float) -> str:
    unit, size = next((u for u in (("s", 1), ("ms", 1e-3)) if seconds >= u[1]), ("µs", 1e-6))
    return f"{seconds / size:.3g} {unit}"
