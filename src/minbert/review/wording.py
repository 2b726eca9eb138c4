"""What a target precision came to, in sentences."""

from collections.abc import Mapping

from minbert.review.precision import RISK, fewest_rows
from minbert.runtime.console import counted, say, warn
from minbert.store.review import Review, Shift, Threshold


def described(review: Review) -> str:
    target = f"{100 * review.target_precision:g}%"
    if review.threshold:
        return f"For a precision of {target}, {_kept(review, review.threshold)}"
    why = _why(review)
    return f"The data cannot support a precision of {target}, so every answer is marked for review. {why}"


def say_reviews(reviews: Mapping[str, Review]) -> None:
    for name, review in reviews.items():
        tell = say if review.threshold else warn
        tell(f"{name}: {described(review)}")


def _kept(review: Review, found: Threshold) -> str:
    share = f"{found.answered:.0%} of {review.rows:,} held-out rows"
    if review.by_label:
        kept = (
            f"rows whose labels each have a probability from {found.confidence:.3f} pass without review: "
            f"{share}. Of the labels that those were given {found.precision:.1%} were right, and they were "
            f"given {found.recall:.0%} of the labels that they should have."
        )
    else:
        kept = (
            f"answers with a confidence from {found.confidence:.3f} pass without review: {share}, and "
            f"{found.precision:.1%} of those were right."
        )
    if not (shift := review.shift):
        return f"{kept} Texts unlike the training rows go to review too."
    return (
        f"{kept} {_off_topic(shift)} The cut-offs allow for them: a novelty over {review.most_novelty:g} "
        f"goes to review too, and {shift.answered:.0%} of the unlabelled rows pass."
    )


def _why(review: Review) -> str:
    needed = fewest_rows(review.target_precision)
    if not review.rows:
        return "There are no held-out labelled rows to measure it on. Label some rows."
    if review.rows < needed:
        return (
            f"Showing it takes at least {needed:,} held-out rows, all right, and there are "
            f"{counted(review.rows, 'different one')}. Label more rows, or lower target_precision."
        )
    if review.shift:
        return (
            f"{_off_topic(review.shift)} Counting those that would pass as wrong, no cut-off is safe. Label "
            'some of the unlabelled rows, with a class such as "other" for those that fit none, or lower '
            "target_precision."
        )
    return (
        f"Of {review.rows:,} held-out rows, even the most confident were not right often enough to be "
        f"{1 - RISK:.0%} sure of it. Label more rows, check the labels, or lower target_precision."
    )


def _off_topic(shift: Shift) -> str:
    return f"About {shift.off_topic:.0%} of the unlabelled rows are unlike the labelled ones."
