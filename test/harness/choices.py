"""Random choices by probability and by weight."""


class Choices:
    def __init__(self, rng):
        self.rng = rng

    def chance(self, probability):
        return self.rng.random() < probability

    def pick(self, weights):
        return self.rng.choices(list(weights), list(weights.values()))[0]
