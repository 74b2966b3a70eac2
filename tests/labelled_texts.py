"""Made-up alarms in two languages, and a classifier's arithmetic worked out with NumPy."""

import csv
import random
import re
import unicodedata
from collections import Counter

import numpy as np

SYMPTOMS = {
    "Leak": ["leaking oil", "drips", "has a wet seal", "漏油", "渗水"],
    "Noise": ["rattles", "is squealing", "knocks loudly", "异响", "噪音大"],
    "过热": ["overheats", "is too hot", "at 95 °C", "温度过高", "发烫"],
}
MACHINES = ["pump", "Motor", "gearbox", "fan", "水泵", "电机"]


def alarms(count, seed=0, noise=0.0):
    """Rows of text and label. `noise` is the share whose label is drawn at random."""
    chance = random.Random(seed)
    rows = []
    for _ in range(count):
        label = chance.choice(list(SYMPTOMS))
        machine = f"{chance.choice(MACHINES)} P-{chance.randrange(10000)}"
        text = f"{machine} {chance.choice(SYMPTOMS[label])}"
        rows.append((text, chance.choice(list(SYMPTOMS)) if chance.random() < noise else label))
    return rows


def write_rows(path, rows):
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return path


def ngrams(text):
    """As docs/classifier.md describes them, for texts that have no combining marks."""
    folded = unicodedata.normalize("NFKD", text).casefold()
    words = re.findall(r"[^\W_\u2e80-\u9fff]+|\S", folded)
    found = [("word", word) for word in words]
    found += [("pair", *pair) for pair in zip(words, words[1:], strict=False)]
    for padded in (f" {word} " for word in words if len(word) > 1):
        for size in range(2, 6):
            found += [("run", padded[at : at + size]) for at in range(len(padded) - size + 1)]
    return Counter(found)


class ExactClassifier:
    """One support vector machine for each label, solved to the optimum by Newton's method."""

    def __init__(self, rows, cost):
        frequencies = Counter(ngram for text, _ in rows for ngram in ngrams(text))
        self.rarities = {
            ngram: 1 + np.log((len(rows) + 1) / (count + 1)) for ngram, count in frequencies.items()
        }
        self.unknown_rarity = 1 + np.log(len(rows) + 1)
        self.labels = sorted({label for _, label in rows})
        vectors = np.array([self.vectorize(text)[0] for text, _ in rows])
        sides = [[1 if own == label else -1 for _, own in rows] for label in self.labels]
        self.weights = np.array([self.solve(vectors, np.array(each), cost) for each in sides])

    def vectorize(self, text):
        """The vector, with a 1 for the bias, and the share of the text that is known."""
        counts = ngrams(text)
        vector = np.array(
            [
                rarity * (1 + np.log(counts[ngram])) if ngram in counts else 0
                for ngram, rarity in self.rarities.items()
            ]
        )
        unknown = sum(count for ngram, count in counts.items() if ngram not in self.rarities)
        length = np.linalg.norm(vector)
        share = length / np.sqrt(length**2 + unknown * self.unknown_rarity**2)
        return np.append(vector / length, 1), share

    @staticmethod
    def solve(vectors, sides, cost):
        inside = np.ones(len(sides), bool)
        for _ in range(100):
            support = vectors[inside]
            kernel = support @ support.T + np.eye(len(support)) / (2 * cost)
            weights = support.T @ np.linalg.solve(kernel, sides[inside])
            before, inside = inside, sides * (vectors @ weights) < 1
            if (before == inside).all():
                return weights
        raise AssertionError("no optimum")

    def predict(self, text, sharpness):
        vector, share = self.vectorize(text)
        odds = np.exp(sharpness * share * (self.weights @ vector))
        return self.labels[odds.argmax()], odds.max() / odds.sum()
