"""Stock answers, which have no subject, and the directions in which vectors show tone.

Both are found by comparing with a few English phrases, which a multilingual encoder matches in any language.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from minbert.discover.words import content_words
from minbert.embed.vectors import Embeddings
from minbert.guess.columns import UNSPACED, count_words
from minbert.guess.vocabulary import word_set

Encode = Callable[[Sequence[str]], Embeddings]

HAS_SUBJECT, NO_ANSWER, PRAISE, COMPLAINT = -1, 0, 1, 2
NAMES = {NO_ANSWER: "No answer", PRAISE: "General praise", COMPLAINT: "General complaint"}
_PHRASES = {
    NO_ANSWER: "Nothing|Nothing at all|Nothing to add|Nothing to say|No comment|None|Not applicable|"
    "I don't know|Not sure|I can't think of anything|Did not answer|See above",
    PRAISE: "Excellent|Very good|Great|Perfect|Brilliant|Fantastic|Amazing|Everything was good|All good|"
    "Everything was perfect|It was fine|Excellent service|Very good service|Good experience|I love it|"
    "I am very satisfied|Very happy with everything|Thank you|Thank you so much|No complaints|No problems|"
    "Nothing could be better|Nothing to improve|Could not have done better|I could not fault it|"
    "Nothing, excellent service|Nothing, they were fantastic|Nothing, the service was very good|First class|"
    "Because it was very good|Nothing, everything was spot on|You cannot improve on perfection|"
    "Keep up the good work|Keep doing what you are doing|Highly recommended",
    COMPLAINT: "Terrible|Very bad|Awful|Everything was bad|Very poor service|Bad experience|Useless|"
    "I am very disappointed|Horrible|Rubbish|Worst experience ever|Not good",
}
# Abbreviations, and words too short for an encoder to be sure of. Only their letters count.
_NON_ANSWERS = word_set(
    "x xx xxx na no nil nan null nope none nothing idk dk nc blank test asdf same ditto asabove noanswer "
    "noresponse notanswered didnotanswer nocomment nocomments notapplicable ka keineangabe nichts nix nein "
    "keine ras rien non aucun nsp nada ninguno nsnc não niente nulla nessuno nvt niets niks geen nee inget "
    "ingenting nej nic brak yok tidakada нет ничего "
    "なし 無し 特になし 特にない 特にありません ない 无 没有 無 沒有 없음 없습니다 ไมม"
)
# Words that judge or shrug, and name no subject.
VAGUE_WORDS = word_set(
    "absolutely actually amazing answer apart appreciate appreciated aspects awesome awful bad believe best "
    "better brilliant case change changes class comment comments complain complaint complaints completely "
    "continue definitely disappointed disappointing dissatisfied else everybody everyone everything "
    "excellent exceptional expect expected experience extremely fab fabulous fantastic fault faultless feel "
    "felt find fine first found given good grateful great happy honestly horrible impressed improve "
    "improved improvement improvements issues job keep know little lot love lovely mind moment needed needs "
    "never nice none nothing occasion ok okay opinion outstanding overall particular perfect personally "
    "pleased poor present problem problems provide provided quite rate received right rubbish said "
    "satisfactory satisfied say see service services suggest suggestions superb sure terrible thank thanks "
    "thankyou thing things think thought top totally true truth up useless way well went whatsoever whole "
    "wonderful worse worst wrong appalling disgusting dreadful unhappy"
)
_SUBJECTS = ("the service", "the staff", "the product", "the price", "the room", "the delivery", "the app")
_GOOD = ("excellent", "very good", "great", "brilliant", "lovely", "perfect", "helpful")
_BAD = ("terrible", "very poor", "bad", "awful", "disappointing", "useless")
_UNRELATED = ("My train leaves at noon", "Add milk to the list", "Who won the match?", "The roof leaks")
_LONGEST, _LONGEST_IF_VAGUE = 8, 20  # words
# How near a stock phrase a text must be, as a share of the way from the cosine of unrelated texts to 1.
_ALIKE, _ALIKE_IF_VAGUE = 0.7, 0.3
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").search  # where a word may be all in the letters of grammar
_IS_QUESTION = re.compile(
    r"(?i)(how|what|who|why|when|where|(are|can|do|did|have|is) (i|you|it|there))\b"
).match
_VERDICT = re.compile(
    r"(?:(?P<denial>\bnot|n't|\bnever|\bnothing|\bno) (?:\w+ ){0,2}?)?"
    r"\b(?:good|great|happy|satisfied|impressed|"
    r"(?P<bad>appalling|awful|bad|disappoint\w+|disgusting|dissatisfied|dreadful|horrible|poor|rubbish|"
    r"terrible|unhappy|useless|worst))\b"
)
_NOT_LETTERS = re.compile(r"[\W\d_]+")


@dataclass(frozen=True)
class StockAnswers:
    vectors: Embeddings
    kinds: NDArray[np.int64]  # of each vector
    unrelated: float  # the cosine of texts with nothing in common, which differs among encoders
    tone: Embeddings  # [2, H], orthonormal

    @classmethod
    def of(cls, encode: Encode) -> Self:
        listed = [(phrase, kind) for kind, phrases in _PHRASES.items() for phrase in phrases.split("|")]
        vectors = encode([phrase for phrase, _ in listed])
        unrelated = float((vectors @ encode(_UNRELATED).T).mean())
        judged = [
            [f"{subject} was {word}" for subject in _SUBJECTS for word in words] for words in (_GOOD, _BAD)
        ]
        shifts = np.stack([encode(texts).mean(0) for texts in judged]) - encode(_SUBJECTS).mean(0)
        kinds = np.array([kind for _, kind in listed])
        return cls(vectors, kinds, unrelated, np.linalg.qr(shifts.T)[0].T)

    def kinds_of(self, texts: Sequence[str], vectors: Embeddings) -> NDArray[np.int64]:
        cosines = vectors @ self.vectors.T
        nearness = (cosines.max(1) - self.unrelated) / (1 - self.unrelated)
        kinds = np.full(len(texts), HAS_SUBJECT)
        for i in np.flatnonzero(nearness >= _ALIKE_IF_VAGUE).tolist():
            text, length = texts[i], count_words(texts[i])
            if not _is_vague(text):
                if nearness[i] >= _ALIKE and length <= _LONGEST:
                    kinds[i] = self.kinds[cosines[i].argmax()]
            elif length <= _LONGEST_IF_VAGUE:
                # To an encoder, "Nothing, all was good" reads as a complaint. So here the words decide.
                nearest_other = np.where(self.kinds == COMPLAINT, -1, cosines[i]).argmax()
                kinds[i] = COMPLAINT if complains(text) else self.kinds[nearest_other]
        kinds[list(map(is_non_answer, texts))] = NO_ANSWER
        return kinds

    def without_tone(self, vectors: Embeddings) -> Embeddings:
        return vectors - vectors @ self.tone.T @ self.tone


def subject_words(text: str) -> set[str]:
    return content_words(text) - VAGUE_WORDS


def _is_vague(text: str) -> bool:
    return not subject_words(text) and not _IS_UNSPACED(text) and not _IS_QUESTION(text)


def complains(text: str) -> bool:
    """A bad word, or a good one that is denied."""
    return any(
        # "No all good" and "Nothing very good" lack only a comma.
        not verdict["denial"] if verdict["bad"] else verdict["denial"] not in (None, "no", "nothing")
        for verdict in _VERDICT.finditer(text.lower().replace("’", "'"))
    )


def is_non_answer(text: str) -> bool:
    letters = _NOT_LETTERS.sub("", text.lower())
    return not letters or letters in _NON_ANSWERS
