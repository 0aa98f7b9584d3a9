"""Cutting texts into pieces of token ids, each short enough for the model."""

from typing import NamedTuple

from tftm.text.encoder.recipe import Recipe

MOST_TOKENS = 512  # read of one text, counting the marks at the ends of its pieces
_MOST_CHARACTERS = 20 * MOST_TOKENS  # so that a huge text is not tokenised to its end
_N_MARKS = 2


class Piece(NamedTuple):
    text: int  # its number
    tokens: list[int]


class Cutter:
    def __init__(self, recipe: Recipe) -> None:
        """ValueError if the tokenizer does not suit the model."""
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(recipe.tokenizer)
        tokenizer.padding = None
        tokenizer.truncation = None
        self._tokenizer = tokenizer.compile()
        self._recipe = recipe
        if self._tokenizer.get_vocab_size() > recipe.architecture.vocab_size:
            raise ValueError("it has more tokens than the model")
        marks = self._tokenizer.encode("").ids
        if len(marks) != _N_MARKS:
            raise ValueError("it does not mark the start and the end of a text")
        self._start_mark, self._end_mark = marks

    def cut(self, texts: list[str]) -> list[Piece]:
        """In order. A text with no tokens has no piece."""
        beginnings = [text.strip()[:_MOST_CHARACTERS] for text in texts]
        if self._recipe.lower_case:
            beginnings = [text.lower() for text in beginnings]
        encodings = self._tokenizer.encode_batch(beginnings, add_special_tokens=False)
        return [
            Piece(text, tokens)
            for text, encoding in enumerate(encodings)
            for tokens in self._split(encoding.ids)
        ]

    def _split(self, tokens: list[int]) -> list[list[int]]:
        pieces = []
        allowance = MOST_TOKENS
        while tokens and allowance > _N_MARKS:
            room = min(self._recipe.piece_length, allowance) - _N_MARKS
            pieces.append([self._start_mark, *tokens[:room], self._end_mark])
            tokens = tokens[room:]
            allowance -= room + _N_MARKS
        return pieces
