def make_setup_link() -> str | None:
    """The path of a one-time link that sets up the first admin, while there is none."""
    return None
