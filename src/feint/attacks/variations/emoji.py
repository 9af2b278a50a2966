"""`emoji`: one emoji before or after the text. None shows a feeling, since that could rightly change the label."""

from feint.attacks.variations.additions import Addition

BEFORE = ("👋", "👉", "📌", "📣", "➡️", "🔹", "▶️", "📝", "🗣️", "✏️", "🙋", "🤓")
AFTER = ("💬", "💭", "👀", "👈", "☝️", "👇", "✍️", "📩", "📎", "🗒️", "💬💬💬", "😶", "🙋‍♀️")


class Emoji(Addition):
    """Adds an emoji that shows no feeling."""

    kind = "emoji"
    variants = BEFORE + AFTER
    leading = BEFORE
    any_language = True
    example = ("My card has not arrived.", "👋 My card has not arrived.")
