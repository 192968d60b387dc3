"""Whether what the locales of a long-lived job use stays flat."""

from collections import defaultdict
from statistics import median

MIB = 1 << 20

# How much each may grow. Stacks, spare threads and buffers are kept after a peak, and a longer run has higher peaks.
ALLOWANCES = {"resident": 8 * MIB, "malloc": MIB, "descriptors": 4, "mappings": 100, "threads": 16}
# The same for each thread that is added: a spare one keeps its stacks and its cache of the heap.
FOR_EACH_THREAD = {"resident": MIB // 2, "malloc": MIB // 8}
LEAST_SAMPLES = 40


def shown(figure: str, amount: float) -> str:
    return f"{amount / MIB:.1f} MiB" if figure in ("resident", "malloc") else f"{amount:.0f}"


class Usage:
    def __init__(self) -> None:
        self._samples: dict[tuple[str, int], list[int]] = defaultdict(list)

    def add(self, line: str) -> None:
        """Takes `usage LOCALE FIGURE AMOUNT...`."""
        _, locale, *words = line.split()
        for figure, amount in zip(words[::2], words[1::2]):
            self._samples[figure, int(locale)].append(int(amount))

    def is_enough(self) -> bool:
        return len(self._samples.get(("resident", 0), [])) >= LEAST_SAMPLES

    def _levels(self) -> dict[tuple[str, int], tuple[float, float]]:
        """The medians of the second and the last quarter of the run. The first quarter warms up."""
        return {key: (median(each[len(each) // 4:len(each) // 2]), median(each[-(len(each) // 4):]))
                for key, each in self._samples.items()}

    def growths(self) -> list[str]:
        levels = self._levels()
        found = []
        for (figure, locale), (earlier, later) in levels.items():
            added_threads = max(levels["threads", locale][1] - levels["threads", locale][0], 0)
            if later - earlier > ALLOWANCES[figure] + added_threads * FOR_EACH_THREAD.get(figure, 0):
                found.append(f"{figure} of locale {locale} grew from {shown(figure, earlier)} "
                             f"to {shown(figure, later)}")
        return found

    def summary(self) -> str:
        """Each figure, for the locale on which it grew most."""
        levels = self._levels()
        parts = []
        for figure in ALLOWANCES:
            earlier, later = max((pair for key, pair in levels.items() if key[0] == figure), key=lambda p: p[1] - p[0])
            parts.append(f"{figure} {shown(figure, earlier)} to {shown(figure, later)}")
        return ", ".join(parts)
