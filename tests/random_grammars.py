"""Seeded generators of schemas and patterns, which combine keywords as no person would."""

NAMES = ["a", "ab", "b", 'q"', "é", ""]
CONSTANTS = [None, True, False, 0, 1, 1.0, 12, -2.5, 0.1, 1e21, "", "a", "ab", "é\n", "12"]
BOUNDS = [-1000, -10.5, -1, -0.001, 0, 0.1, 0.3, 1, 9, 10, 99.99, 100, 12345, 2**53, 1e18]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]
ATOMS = ["a", "b", "é", "1", ".", "[ab]", "[^a]", r"\d", r"\w", r"\s", r"[a-c\d]", r"\n", '"']
REPEATS = ["", "", "", "?", "*", "+", "{2}", "{0,2}", "{1,}", "*?", "{1,3}?"]


def random_pattern(random, depth=2):
    def term():
        if random.random() < 0.06:
            return random.choice(["^", r"\Z"])
        if depth > 0 and random.random() < 0.3:
            return f"(?:{random_pattern(random, depth - 1)}){random.choice(REPEATS)}"
        return random.choice(ATOMS) + random.choice(REPEATS)

    def sequence():
        return "".join(term() for _ in range(random.randint(0, 3)))

    return "|".join(sequence() for _ in range(random.randint(1, 2)))


def random_schema(random, depth=3, nested=False):
    """A $ref comes only inside an array or an object, where a validator can follow it."""
    if nested and random.random() < 0.15:
        return random.choice([True, False, {"$ref": "#"}, {"$ref": "#", "maxItems": 1}])

    def member():
        return random_schema(random, depth - 1, nested=True)

    def branches():
        return [random_schema(random, depth - 1, nested) for _ in range(random.randint(1, 3))]

    def count():
        return random.randint(0, 4)

    def bound():
        return random.choice(BOUNDS)

    keywords = {
        "enum": (0.08, lambda: random.sample(CONSTANTS, 6)),
        "const": (0.02, lambda: random.choice(CONSTANTS)),
        "minimum": (0.2, bound),
        "maximum": (0.2, bound),
        "exclusiveMinimum": (0.1, bound),
        "exclusiveMaximum": (0.1, bound),
        "minLength": (0.2, count),
        "maxLength": (0.3, count),
        "pattern": (0.2, lambda: f"^(?:{random_pattern(random, 1)})$"),
        "minItems": (0.2, count),
        "maxItems": (0.3, count),
        "required": (0.3, lambda: random.sample(NAMES, 2)),
    }
    if depth > 0:
        keywords |= {
            "items": (0.3, member),
            "prefixItems": (0.2, lambda: [member(), member()]),
            "properties": (0.4, lambda: {name: member() for name in random.sample(NAMES, 3)}),
            "additionalProperties": (0.3, member),
            "anyOf": (0.2, branches),
            "allOf": (0.1, branches),
            "oneOf": (0.05, branches),
        }
    schema = {name: make() for name, (share, make) in keywords.items() if random.random() < share}
    if random.random() < 0.8:
        schema["type"] = random.sample(TYPES, random.randint(1, 3))
    return schema
