"""What the names of files and columns tend to mean."""

import re
import unicodedata


def words(name: str) -> list[str]:
    """`pairID_2` as pair, id, 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W\d_]+|\d+", spaced.lower())


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


SPLITS = {
    **dict.fromkeys(word_set("train training trainset trn"), "train"),
    **dict.fromkeys(word_set("dev devel development devset val valid validation trial eval"), "dev"),
    **dict.fromkeys(word_set("test testing testset holdout heldout"), "test"),
}
# Words of a file's name that do not tell one data set from another.
FILLER = word_set("student set split data dataset ids annotated labeled labelled unlabeled unlabelled sheet")
PARTS = word_set(
    "part batch chunk shard jan feb mar apr may jun jul aug sep oct nov dec "
    "january february march april june july august september october november december"
)
DOCUMENTS = word_set("readme license licence copying notice changelog citation requirements submission")
NAME_LISTS = word_set("labels label classes class names categories intents emotions tags")

TEXT = word_set(
    "text sentence sent question query review comment message tweet title body content description "
    "feedback premise hypothesis utterance verbatim document passage abstract post headline prompt answer "
    "satz texte texto frase phrase kommentar nachricht commentaire comentario"
)
# Two texts with different roles, in the order that a model should read them.
ROLES = [
    (word_set("premise"), word_set("hypothesis")),
    (word_set("claim"), word_set("evidence")),
    (word_set("question query"), word_set("answer sentence passage document context paragraph")),
    (word_set("prompt"), word_set("response completion")),
    (word_set("title subject headline"), word_set("body text content description abstract review message")),
]
SIDES = [("1", "2"), ("0", "1"), ("a", "b"), ("left", "right"), ("first", "second")]

GENERIC_LABEL = word_set("label target class y gold")
CLASS = word_set(
    "class classes category categories intent topic tag emotion code coding node theme section klasse "
    "kategorie categoria thema kode kodierung"
)
QUANTITY = word_set("score rating star grade similarity relatedness price amount bewertung sterne note")
SYMMETRIC = word_set("duplicate dup similarity similar relatedness paraphrase equivalent")
ENTAILMENT = word_set("entailment entail entailed contradiction nli")
LABEL = GENERIC_LABEL | CLASS | QUANTITY | SYMMETRIC | ENTAILMENT
LABEL |= word_set(
    "cats sentiment polarity stance spam toxic toxicity liked priority urgency judgment judgement"
)

ID = word_set("id idx index uuid guid key hash qid pid uid nr unnamed row")
# About a row, and seldom what a model should tell from its text.
METADATA = word_set(
    "author user username name email annotator rater worker agent reviewer customer source origin file "
    "filename url link date time timestamp created updated year month day lang language locale country "
    "city region channel version fold batch length len count votes likes retweets confidence weight verified "
    "meta amount price cost total quantity"
)

# Where or from whom a text came, and what a program answered. Such a column is an input at most.
CONTEXT = word_set(
    "trust hospital ward clinic practice faculty school campus college course module site store branch depot "
    "office organisation organization company provider document doc transcript interview participant "
    "respondent speaker coder sex gender age wave cohort sprint status question prompt response reply "
    "replies prediction predicted pred suggestion suggested probability programme program institution "
    "university interviewee assignee reporter watcher"
)
TEAM = word_set("department dept team unit division service")  # a ticket's label, but a survey's context
REPLY = word_set("answer reply replies response bot")
CODER = word_set("coder annotator rater labeller labeler judge assessor reviewer worker")
GROUP = word_set(
    "respondent response customer client user author participant patient student member person account "
    "thread conversation dialogue dialog chat session case ticket interview document doc"
)
DATE = word_set("date datum fecha created submitted received opened sent timestamp time")
QUESTION = word_set("question prompt frage pregunta")
SCALE = word_set(
    "score rating star grade sentiment polarity priority urgency severity satisfaction level nps bewertung "
    "sterne"
)
TALLIES = word_set("count votes likes retweets replies shares views n num number")
NOTES = word_set("note comment remark memo coder initials date id unnamed column")
ORDINALS = word_set(
    "first second third fourth fifth st nd rd th primary secondary tertiary main other additional further"
)
