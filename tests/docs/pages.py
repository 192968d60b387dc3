"""The manual's pages, taken apart into prose and fenced blocks."""

import re
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Sample:
    page: Path
    line: int
    language: str
    code: str

    def __str__(self) -> str:
        return f"{self.page.name}:{self.line}"

    def located(self) -> str:
        """The code, such that a compiler's messages name the page."""
        return f'#line {self.line} "{self.page}"\n{self.code}'


def samples(*languages: str) -> list[Sample]:
    found = []
    for page in PAGES:
        text = page.read_text()
        for block in FENCED.finditer(text):
            if not languages or block[1] in languages:
                found.append(Sample(page, text.count("\n", 0, block.start(2)) + 1, block[1], block[2]))
    return found


def prose(page: Path) -> str:
    return FENCED.sub("", page.read_text())
