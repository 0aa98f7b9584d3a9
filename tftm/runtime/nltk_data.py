"""Checking for NLTK's data packages, which the user downloads and this library never does."""

from tftm.errors import UserError


def require(resource_path: str, package_name: str) -> None:
    """Check that a resource such as "corpora/wordnet" is installed, or say how to fetch it."""
    import nltk.data

    folder = resource_path.rstrip("/")
    # NLTK's downloader leaves some packages zipped, and `find` does not look there unasked.
    for candidate in (resource_path, f"{folder}.zip/{folder.rpartition('/')[2]}/"):
        try:
            nltk.data.find(candidate)
        except LookupError:
            continue
        return
    raise UserError(
        f"NLTK's {package_name} data is not installed; "
        f"fetch it with: python -m nltk.downloader {package_name}"
    )
