"""The model's own guesses at a word: behind a mask, or from the words before it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import nn

from helpers.cache.activations import Request, Shard
from helpers.models.alignment import Aligner, target_spans
from helpers.models.checkpoints import AnyCheckpoint, UnsuitableModelError, quiet_transformers, without_hooks
from helpers.models.network import ONE_AT_A_TIME, Vectors, positions
from helpers.models.verify import attempt
from helpers.sentences import Words, Written

ROWS_AT_ONCE = 256  # through the head, which gives each a number for every piece of the vocabulary

type _Gap = tuple[Words, int, int]  # a sentence, and the range of its words that is to be guessed
type _Cut = tuple[list[int], list[int], list[int]]  # the pieces before a choice, its own, and those after it
type _Question = tuple[tuple[int, ...], int]  # an input's pieces, and the place of the one that is guessed


class Head:
    """From last-layer vectors to the vocabulary's log-probabilities, by the model's own code.

    Each architecture names and arranges its head differently. So the whole model is called, with a stand-in for its
    stack of layers that hands over the vectors.
    """

    def __init__(self, checkpoint: AnyCheckpoint) -> None:
        if (model := checkpoint.with_head()) is None:
            raise UnsuitableModelError(
                f"{checkpoint.name} has no head that predicts words. Choose a masked or a left-to-right language "
                "model, saved or loaded with its head."
            )
        self._model = model.eval().requires_grad_(False)
        self._body = self._model
        while self._body.base_model is not self._body:
            self._body = self._body.base_model
        self.aligner = Aligner(checkpoint.tokenizer, positions(self._body))
        self._body = getattr(self._body, "decoder", self._body)  # OPT's head calls this directly
        with without_hooks(self._model), quiet_transformers():
            if attempt(self._detach) is not True:
                raise UnsuitableModelError(
                    f"{checkpoint.name} does not predict words from its last layer alone, so it cannot be used here."
                )

    @torch.inference_mode()
    def _detach(self) -> bool:
        """Delete the layers, and return whether the head alone still gives what the whole model gave."""
        inputs, outputs = torch.tensor([self.aligner.sample().ids]), list[Any]()
        with self._body.register_forward_hook(lambda _module, _args, output: outputs.append(output)):
            expected = self._model(input_ids=inputs, output_hidden_states=True, return_dict=True)[0][0]
        self._output_type = type(outputs[0])
        for stack in [part for part in self._body.modules() if isinstance(part, nn.ModuleList)]:
            del stack[:]
        self._body._forward_hooks.clear()  # the user's hooks have already run in the encoder
        self._body._forward_pre_hooks.clear()
        return np.allclose(self(outputs[0].hidden_states[-1][0].numpy()), expected.log_softmax(-1), atol=1e-3)

    @torch.inference_mode()
    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        """[row, piece of the vocabulary] for `vectors` [row, dim]."""
        output = self._output_type(last_hidden_state=torch.tensor(vectors)[None])
        with ONE_AT_A_TIME, torch.autocast("cpu", enabled=False):
            self._body.forward = lambda *_, **__: output
            logits = self._model(input_ids=torch.zeros((1, len(vectors)), dtype=torch.long), return_dict=True)[0]
        return logits[0].log_softmax(-1).numpy()


_HEADS: WeakKeyDictionary[AnyCheckpoint, Head] = WeakKeyDictionary()


def head_of(checkpoint: AnyCheckpoint) -> Head:
    """The checkpoint's head, which is loaded once."""
    with ONE_AT_A_TIME, torch.random.fork_rng(devices=[]):
        if checkpoint not in _HEADS:
            _HEADS[checkpoint] = Head(checkpoint)
        return _HEADS[checkpoint]


@dataclass(frozen=True)
class _Guesses(Vectors):
    """The vector from which a piece is guessed. A row's sentence holds piece ids, and its span is that piece."""

    causal: bool = False  # the guess is then made at the piece before

    @property
    def key(self) -> Any:
        return ["guesses", self.causal]

    def pieces(self, aligner: Aligner, shard: Shard) -> Iterator[tuple[list[int], np.ndarray]]:
        for ids, spans in zip(shard.sentences, shard.spans, strict=True):
            yield list(map(int, ids)), spans - self.causal


def _filled(gap: _Gap, choice: str) -> Words:
    """The sentence with one word in the gap."""
    words, start, stop = gap
    new = [*words[:start], choice, *words[stop:]]
    if not isinstance(words, Written):
        return tuple(new)
    text, spans = words.text, words.spans
    first, last = spans[start][0], spans[stop - 1][1]
    if any(end > first for _, end in spans[:start]) or any(begin < last for begin, _ in spans[stop:]):
        raise ValueError(
            f"{words[start]!r} is written as one with its neighbour in {text[:40]!r}. Target them together."
        )
    later = np.array(spans[stop:], dtype=int) + len(choice) - (last - first)
    return Written(new, text[:first] + choice + text[last:], [*spans[:start], (first, first + len(choice)), *later])


def _cuts(aligner: Aligner, gaps: list[_Gap], choices: list[list[str]]) -> list[_Cut]:
    """One for each choice of each gap."""
    filled = [(_filled(gap, choice), gap[1]) for gap, own in zip(gaps, choices, strict=True) for choice in own]
    cuts = []
    for (_, word), (ids, pieces) in zip(filled, aligner.locate([aligner.readable(w) for w, _ in filled]), strict=True):
        start, stop = pieces[word]
        cuts.append((ids[:start], ids[start:stop], ids[stop:]))
    return cuts


def _check_choices(choices: Iterable[Sequence[str]], count: int) -> list[list[str]]:
    rows = list(choices)
    if any(isinstance(row, str) or not isinstance(row, Iterable) for row in rows):
        raise TypeError('choices has a list of words for each target, such as [["is", "are"]].')
    table = [list(row) for row in rows]
    if len(table) != count:
        raise ValueError(f"There are {count} targets, but choices for {len(table)}.")
    for index, row in enumerate(table):
        if not row or len(row) != len(table[0]):
            raise ValueError(
                f"Each target needs the same number of choices, one or more. Target {index} has {len(row)}."
            )
        if not all(isinstance(word, str) and word.strip() for word in row):
            raise ValueError(f"The choices of target {index} must be words, not {row!r}.")
    return table


def _gaps(words: list[Words], targets: Any) -> list[_Gap]:
    owners, spans = target_spans(words, targets)
    return [(words[owner], start, stop) for owner, (start, stop) in zip(owners, spans[:, 0].tolist(), strict=True)]


@dataclass(frozen=True)
class Predictor:
    """The work behind `Encoder.predict_words`."""

    checkpoint: AnyCheckpoint
    causal: bool
    last_layer: Callable[[Vectors, Request], np.ndarray]  # [row, dim], through the encoder's edits and cache

    def _questions(self, head: Head, cuts: list[_Cut], whole: bool = False) -> Iterator[_Question]:
        """One for each piece of each cut, which sees the pieces of its word that come before it."""
        name, tokenizer = self.checkpoint.name, head.aligner.tokenizer
        if not self.causal and tokenizer.mask_token_id is None:
            raise UnsuitableModelError(f"{name} reads both ways and has no mask token, so it cannot guess a word.")
        for before, own, after in cuts:
            if self.causal and not before and not head.aligner.prefix:
                before = [start for start in (tokenizer.bos_token_id, tokenizer.eos_token_id) if start is not None][:1]
                if not before:
                    raise UnsuitableModelError(f"{name} has no start token, so it cannot guess a first word.")
            for known in range(len(own)):
                if self.causal:  # it cannot see ahead, so one pass answers all the questions on a whole sentence
                    rest = own[known:] if whole else []
                else:
                    rest = [tokenizer.mask_token_id] * (len(own) - known) + after
                yield (*before, *own[:known], *rest), len(before) + known

    def _answers(self, head: Head, questions: list[_Question]) -> Iterator[np.ndarray]:
        """The log-probabilities [piece of the vocabulary] for each question in turn."""
        inputs: list[Words] = [tuple(map(str, ids)) for ids, _ in questions]
        spans = np.array([[[place, place + 1]] for _, place in questions], dtype=int).reshape(-1, 1, 2)
        vectors = self.last_layer(_Guesses(causal=self.causal), Request(inputs, np.arange(len(inputs)), spans))
        for start in range(0, len(vectors), ROWS_AT_ONCE):
            yield from head(vectors[start : start + ROWS_AT_ONCE])

    def predict(
        self, sentences: list[Words], targets: Any, choices: Iterable[Sequence[str]] | None, whole: bool
    ) -> np.ndarray:
        """Log-probabilities [target, choice] or, without choices, [target, piece of the vocabulary]."""
        if whole and choices is None:
            raise ValueError("whole=True scores the sentence with each choice of word, so it needs `choices`.")
        gaps = _gaps(sentences, targets)
        table = [["a"]] * len(gaps) if choices is None else _check_choices(choices, len(gaps))
        head = head_of(self.checkpoint)
        if not gaps:
            return np.empty((0, 0), np.float32)
        cuts = _cuts(head.aligner, gaps, table)
        if choices is None:  # any one piece can stand in the gap, since the model never sees it
            questions = self._questions(head, [(before, own[:1], after) for before, own, after in cuts])
            return np.stack(list(self._answers(head, list(questions))))
        if whole and self.causal:
            cuts = [([], before + own + after, []) for before, own, after in cuts]
        wanted: dict[_Question, list[tuple[int, int]]] = {}  # the cuts that ask each question, and for which piece
        pieces = [(index, piece) for index, (_, own, _) in enumerate(cuts) for piece in own]
        for question, piece in zip(self._questions(head, cuts, whole), pieces, strict=True):
            wanted.setdefault(question, []).append(piece)
        scores = np.zeros(len(cuts), np.float32)
        for asked, answer in zip(wanted.values(), self._answers(head, list(wanted)), strict=True):
            for index, piece_id in asked:
                scores[index] += answer[piece_id]
        return scores.reshape(len(gaps), -1)
