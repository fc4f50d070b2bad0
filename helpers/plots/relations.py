"""The codes of dependency relations, in plain words: those of Universal Dependencies, and Stanford's older ones."""

_BY_CODES = {
    "acl vmod partmod infmod": "clause describing a noun",
    "acl:relcl rcmod": "relative clause",
    "acomp": "adjective completing a verb",
    "advcl": "clause of when, why or how",
    "advmod": "adverb",
    "amod": "adjective",
    "appos": "second name for a noun",
    "aux": "helping verb",
    "aux:pass auxpass": "helping verb of a passive",
    "case": "preposition or possessive 's",
    "cc": "and, or, but",
    "cc:preconj preconj": "both, either, neither",
    "ccomp": "clause as object",
    "clf": "counting word",
    "compound nn": "part of a compound",
    "compound:prt prt": "particle of a verb",
    "conj": "joined by and, or, but",
    "cop": "linking verb (be)",
    "csubj csubjpass": "clause as subject",
    "dep": "unclassified",
    "det": "determiner (the, a, this)",
    "det:predet predet": "word before a determiner",
    "discourse": "interjection",
    "dislocated": "phrase set apart",
    "expl": "empty there or it",
    "fixed mwe": "part of a set phrase",
    "flat": "part of a name",
    "goeswith": "part of a split word",
    "iobj": "indirect object",
    "list": "item of a list",
    "mark": "opener of a clause (that, to)",
    "neg": "negation",
    "nmod": "noun describing a noun",
    "nmod:desc": "title before a name",
    "nmod:poss poss": "possessor",
    "nsubj": "subject",
    "nsubj:pass nsubjpass": "subject of a passive",
    "nummod num": "number",
    "number": "part of a number",
    "obj dobj": "object",
    "obl": "noun of where, when or how",
    "obl:agent": "doer in a passive",
    "obl:unmarked obl:npmod npadvmod": "noun used as an adverb",
    "obl:tmod tmod": "noun of time",
    "orphan": "left by an omitted verb",
    "parataxis": "side-by-side clause",
    "pcomp": "clause after a preposition",
    "pobj": "object of a preposition",
    "possessive": "possessive 's",
    "prep": "preposition",
    "punct": "punctuation",
    "quantmod": "qualifier of a number",
    "rel": "opener of a relative clause",
    "reparandum": "false start",
    "root": "top of the tree",
    "vocative": "person addressed",
    "xcomp": "complement sharing a subject",
}
_MEANINGS = {code: meaning for codes, meaning in _BY_CODES.items() for code in codes.split()}


def explain_relation(code: str) -> str:
    """A few plain words for a relation.

    Parameters
    ----------
    code : str
        An unknown subtype is explained as its type, and an unknown type is returned as it is.

    Examples
    --------
    >>> [explain_relation(code) for code in ("nsubj", "nsubj:outer", "SB")]
    ['subject', 'subject', 'SB']
    """
    return _MEANINGS.get(code) or _MEANINGS.get(code.partition(":")[0], code)
