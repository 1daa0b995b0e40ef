def report(line: str) -> None:
    """Adds a line to what the judge or the benchmark prints at its end."""
    with open("figures.txt", "a") as figures:
        print(line, file=figures)
