"""`--marks`, which every command that counts failures takes."""

from typing import Annotated

from feint.options.declaring import Option
from feint.storage import PathLike

MarksFile = Annotated[
    PathLike, Option("A file of marks, exported from a report's page. The pairs in it do not count as failures.")
]
