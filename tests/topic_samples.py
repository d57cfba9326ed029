"""Small collections whose topics are known."""

import random

THEMES = {
    "kitchen": "oven flour butter dough sugar bake pastry cream recipe whisk onion broth",
    "garage": "engine piston fuel brake clutch tyre gearbox exhaust diesel wheel axle spark",
    "garden": "rose tulip soil seed prune hedge compost lawn weed bloom root spade",
    "office": "printer toner invoice meeting laptop folder stapler memo desk email agenda badge",
    "harbour": "ship anchor sail dock cargo tide captain buoy mast ferry rudder pier",
    "concert": "violin piano chord melody drum choir stage tempo flute opera encore guitar",
}
_FILLER = "the and of with people today good thing week small large place time we it was"

THREE_DOCUMENTS = {
    "soup.txt": "Simmer the broth with an onion. The soup is ready when the onions are soft.",
    "car.txt": "The engine burns fuel, and its pistons turn the crankshaft. Engines need oil.",
    "stars.txt": "A telescope shows planets and stars. Most stars are far beyond the planets.",
}


def simulated_texts(themes: int, each: int, seed: int = 0) -> tuple[list[str], list[str]]:
    """Texts and their themes. Half of each text is words that all themes share."""
    draw = random.Random(seed).choices
    names = list(THEMES)[:themes] * each
    texts = [
        " ".join(draw(THEMES[name].split(), k=8) + draw(_FILLER.split(), k=8)) for name in names
    ]
    return texts, names
