"""The manual's links lead somewhere, and the README leads to every page."""

import re
import unittest
from pathlib import Path

from pages import PAGES, prose


def links(page: Path) -> list[tuple[Path, str]]:
    targets = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`\n]*`", "code", prose(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in targets]


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Links(unittest.TestCase):
    def test_each_leads_to_a_file_and_a_heading(self) -> None:
        broken = [f"{page.name}: {target.name}#{anchor}" for page in PAGES for target, anchor in links(page)
                  if not target.exists() or (anchor and anchor not in anchors(target))]
        self.assertEqual(broken, [])

    def test_the_readme_lists_every_page(self) -> None:
        readme, *others = PAGES
        self.assertEqual(set(others) - {target for target, _ in links(readme)}, set())


if __name__ == "__main__":
    unittest.main()
