"""`ticket`: the reference that a help desk or a mail program puts on a message."""

from feint.attacks.variations.additions import Addition

BEFORE = ("[Ticket #48213]", "[#902211]", "Case 00731946:", "REQ-20418:", "INC0045821 -", "Re:", "RE: RE:", "Fwd:")
AFTER = ("(ticket 55102)", "Ref: 77-20391", "[ref:a8f3k2]", "Case no. 318774", "ID: 6f1c-42d9", "#10482", "(msg 1/1)")


class Tickets(Addition):
    """Adds a ticket number or another reference."""

    kind = "ticket"
    variants = BEFORE + AFTER
    leading = BEFORE
    any_language = True
    example = ("My card has not arrived.", "[Ticket #48213] My card has not arrived.")
