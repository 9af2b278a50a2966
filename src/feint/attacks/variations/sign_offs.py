"""`sign-off`: a closing word after the message.

A bare "Thanks" is left out, since a model of emotions is right to call that gratitude.
"""

from feint.attacks.variations.additions import Addition

SIGN_OFFS = (
    *("Regards", "Regards, Sam", "Best regards.", "Kind regards.", "Kind regards, Maria", "Warm regards, Priya"),
    *("Best, Alex", "Best wishes.", "All the best.", "Sincerely, J. Miller", "Yours sincerely.", "Yours faithfully."),
    *("Yours, Daniel", "Respectfully, A. Khan", "Cheers.", "Cheers, Tom", "Rgds", "BR, Lena", "- Chris", "-- Jo"),
    *("Bye.", "Bye for now.", "Goodbye.", "Take care.", "Talk soon.", "Speak soon.", "See you.", "Until next time."),
    *("Have a good day.", "Have a nice day.", "Have a good weekend.", "Good night, all."),
)


class SignOffs(Addition):
    """Closes the message with a sign-off, such as "Kind regards"."""

    kind = "sign-off"
    variants = SIGN_OFFS
    adds_sentence = True
    example = ("My card has not arrived.", "My card has not arrived. Kind regards, Maria")
