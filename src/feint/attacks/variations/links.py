"""`link`: a web address after the text. All are on the domains that are reserved for examples."""

from feint.attacks.variations.additions import Addition


class Links(Addition):
    """Adds a link."""

    kind = "link"
    variants = (
        *("https://example.com/x7k2p9", "http://example.org/a/48213", "www.example.com", "example.net/p/5531"),
        *("https://www.example.com/index.html", "https://example.com/watch?v=q8zr4t1m", "<https://example.org/t/902>"),
        "https://example.com/posts/2291?utm_source=share&utm_medium=web",
        "https://img.example.net/8f3a2c.png",
        "https://docs.example.org/d/1b9xq7/view",
        "(https://example.com/thread/77104#c12)",
        "[link](https://example.com/s/3fj8)",
    )
    any_language = True
    example = ("My card has not arrived.", "My card has not arrived. https://example.com/x7k2p9")
