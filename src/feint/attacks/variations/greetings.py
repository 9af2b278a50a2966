"""`greeting`: a word of greeting before the message."""

from feint.attacks.variations.additions import Addition

GREETINGS = (
    *("Hi.", "Hi!", "Hi there,", "Hi all,", "Hi team,", "Hi everyone!", "Hi folks,", "Hi guys,", "Hi again,", "Hiya,"),
    *("Hello.", "Hello!", "Hello there,", "Hello all,", "Hello everyone.", "Hello again.", "Hello, team."),
    *("Hey,", "Hey there.", "Hey all,", "Hey guys!", "Hey everybody,", "Howdy,", "Greetings,", "Morning all,"),
    *("Good morning.", "Good afternoon.", "Good evening.", "Good day,", "Evening, everyone."),
    *("Dear all,", "Dear team,", "Dear Sir or Madam,", "Dear colleagues,", "To whom it may concern:"),
    *("Hi, how are you?", "Hello, I hope you are well.", "Hi, hope your week is going well."),
)


class Greetings(Addition):
    """Opens the message with a greeting."""

    kind = "greeting"
    variants = leading = GREETINGS
    adds_sentence = True
    example = ("My card has not arrived.", "Hi there, My card has not arrived.")
