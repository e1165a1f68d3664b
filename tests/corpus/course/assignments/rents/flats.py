import random


def generate():
    rng = random.Random(1)
    areas = [rng.randint(20, 120) for _ in range(200)]
    rows = "".join(f"{area},{300 + 9 * area + rng.gauss(0, 150):.2f}\n" for area in areas)
    return f"area,rent\n{rows}".encode()
