"""`emoji`: one emoji before or after the text. None shows a feeling, since that could rightly change the label."""

from feint.attacks.variations.additions import Addition

BEFORE = ("👋", "👉", "📌", "📣", "➡️", "🔹", "▶️", "📝", "🗣️", "✏️", ":wave:", ":point_right:")
AFTER = ("💬", "💭", "👀", "👈", "☝️", "👇", "✍️", "📩", "📎", "🗒️", "💬💬💬", ":speech_balloon:", ":memo:")


class Emoji(Addition):
    """Adds an emoji that shows no feeling, or its short code."""

    kind = "emoji"
    variants = BEFORE + AFTER
    leading = BEFORE
    any_language = True
    example = ("My card has not arrived.", "👋 My card has not arrived.")
