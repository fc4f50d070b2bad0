"""Moving between conventions for drawing dependencies."""

from dataclasses import replace

from helpers.sentences import ParsedSentence


def prepositions(sentence: ParsedSentence) -> dict[int, int]:
    """In a Universal Dependencies tree, each object's position and that of the nearest preposition before it."""
    return {
        head - 1: word
        for word, (head, relation, tag) in enumerate(
            zip(sentence.heads, sentence.relations, sentence.tags, strict=True)
        )
        if relation == "case" and tag == "ADP" and head - 1 > word
    }


def promote_prepositions(sentence: ParsedSentence) -> ParsedSentence:
    """A Universal Dependencies tree with prepositions at the head of their objects, as Stanford's scheme has them."""
    heads, relations = list(sentence.heads), list(sentence.relations)
    for noun, preposition in prepositions(sentence).items():
        heads[preposition], relations[preposition] = heads[noun], "prep" if heads[noun] else "root"
        heads[noun], relations[noun] = preposition + 1, "pobj"
    return replace(sentence, heads=heads, relations=relations)


def demote_prepositions(sentence: ParsedSentence) -> ParsedSentence:
    """A Stanford tree with prepositions hanging from their objects, as Universal Dependencies have them."""
    heads, relations, tags = list(sentence.heads), list(sentence.relations), list(sentence.tags)
    for noun, relation in enumerate(sentence.relations):
        preposition = heads[noun] - 1
        if relation == "pobj" and 0 <= preposition < noun and relations[preposition] == "prep":
            heads = [noun + 1 if head == preposition + 1 else head for head in heads]
            heads[noun], relations[noun] = heads[preposition], "nmod"
            heads[preposition], relations[preposition], tags[preposition] = noun + 1, "case", "ADP"
    return replace(sentence, heads=heads, relations=relations, tags=tags)
