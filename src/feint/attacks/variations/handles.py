"""`handle`: the name of a made-up account, as replies on social media and in chats carry it."""

from feint.attacks.variations.additions import Addition

BEFORE = ("@alex_92", "@jmorales", "@kt4471", "@SamLee", "@nadia.k", "@user", "@team", "@here", "@tomw @priya_s")
AFTER = ("@mchen", "@dan_r88", "cc @lena_b", "/cc @okafor", "via @rk_2031", "u/jb_4410")


class Handles(Addition):
    """Adds an @handle."""

    kind = "handle"
    variants = BEFORE + AFTER
    leading = BEFORE
    any_language = True
    example = ("My card has not arrived.", "@alex_92 My card has not arrived.")
