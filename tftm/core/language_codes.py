"""Languages' English names and codes."""

LANGUAGE_CODES = {
    "arabic": "ar", "armenian": "hy", "basque": "eu", "catalan": "ca", "czech": "cs",
    "danish": "da", "dutch": "nl", "english": "en", "esperanto": "eo", "estonian": "et",
    "finnish": "fi", "french": "fr", "german": "de", "greek": "el", "hindi": "hi",
    "hungarian": "hu", "indonesian": "id", "irish": "ga", "italian": "it", "lithuanian": "lt",
    "nepali": "ne", "norwegian": "nb", "polish": "pl", "portuguese": "pt", "romanian": "ro",
    "russian": "ru", "serbian": "sr", "spanish": "es", "swedish": "sv", "tamil": "ta",
    "turkish": "tr", "yiddish": "yi", "chinese": "zh", "japanese": "ja", "korean": "ko",
    "thai": "th",
}  # fmt: skip


def language_tag(given: str) -> str:
    """A language's name, code or tag as a tag in lower case: "fi" for Finnish, or "en-gb"."""
    tag = given.strip().lower().replace("_", "-")
    return LANGUAGE_CODES.get(tag, tag)


def without_region(tag: str) -> str:
    code = tag.partition("-")[0]
    return "nb" if code == "no" else code  # Norwegian goes by both
