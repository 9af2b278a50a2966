"""`signature`: what a phone, a mail program or an employer puts under a message.

The people and firms are made up, and the numbers and addresses are from the ranges that are reserved for examples.
"""

from feint.attacks.variations.additions import Addition

FROM_DEVICES = (
    *("Sent from my phone.", "Sent from my iPhone", "Sent from my iPad", "Sent from my Android device"),
    *("Sent from my Samsung Galaxy smartphone.", "Sent from my mobile.", "Sent from my tablet.", "Sent from my Pixel"),
    *("Sent from my BlackBerry", "Sent from my watch.", "Sent on the go.", "Sent from mobile, please excuse typos."),
    *("Get Outlook for iOS", "Get Outlook for Android", "Sent from Mail for Windows", "Sent from Yahoo Mail"),
    *("Sent with Proton Mail secure email.", "Sent from Gmail Mobile", "Sent via the mobile app.", "Posted via web."),
)
FROM_OFFICES = (
    "Dana Reyes | Office Manager | Northfield Ltd",
    "Tom Okafor, Sales Department, tel. 555-0142",
    "Dr. L. Novak, Department of Geography",
    "Mei Tanaka (she/her), Project Lead",
    "Sam Patel, sam.patel@example.com",
    "Jo Larsen, 12 Mill Road, Springfield",
    "Mobile: +1 202 555 0175",
    "Office hours: Monday to Friday, 9 to 5.",
    "Please consider the environment before printing this email.",
    "This email is confidential and intended only for the named recipient.",
    "If you received this message in error, please delete it.",
    "This message has been scanned for viruses.",
    "Views are my own and not those of my employer.",
    "Registered in England and Wales.",
)


class Signatures(Addition):
    """Adds the signature of a phone or of an e-mail, such as "Sent from my phone."."""

    kind = "signature"
    variants = FROM_DEVICES + FROM_OFFICES
    adds_sentence = True
    example = ("My card has not arrived.", "My card has not arrived. Sent from my phone.")
