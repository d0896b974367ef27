"""The reference, and the library, against 50-digit arithmetic."""

import mpmath as mp
import pytest
import reference_hook

import posenc

mp.mp.dps = 50

POSITIONS = [1, 257, 131072, 10**7 + 19, 2**31 - 1, -(2**31) + 1]
WIDTH, BASE, FACTOR, ORIGINAL, LENGTH = 96, 500000, 8, 4096, 2**31  # a length that holds every position
PAIRS = range(WIDTH // 2)
DIVISORS = [1 + i / 7 for i in PAIRS]


def ladder(base=BASE):
    return [mp.power(base, mp.mpf(-2 * i) / WIDTH) for i in PAIRS]


def stretched(factor):
    return ladder(BASE * mp.power(factor, mp.mpf(WIDTH) / (WIDTH - 2)))


def blended(kept):
    shares = [min(max(kept(i, w), mp.mpf(0)), mp.mpf(1)) for i, w in enumerate(ladder())]
    return [w * (share + (1 - share) / FACTOR) for w, share in zip(ladder(), shares, strict=True)]


def yarn(truncate):
    low, high = (WIDTH * mp.log(ORIGINAL / (2 * mp.pi * beta)) / (2 * mp.log(BASE)) for beta in (32, 1))
    if truncate:
        low, high = mp.floor(low), mp.ceil(high)
    return blended(lambda i, _: 1 - (i - low) / (high - low))


DIVIDED = [w / d for w, d in zip(ladder(), DIVISORS, strict=True)]
YARN_MAGNITUDE = 1 + mp.log(FACTOR) / 10


def scaled(schedule, **fields):
    return {"scaling": posenc.Scaling(schedule, FACTOR, original_length=ORIGINAL, length=LENGTH, **fields)}


SCHEDULES = {
    "none": ({}, ladder(), 1),
    "divisors": ({"divisors": DIVISORS}, DIVIDED, 1),
    "own": ({"frequencies": DIVISORS}, [mp.mpf(d) for d in DIVISORS], 1),
    "linear": (scaled("linear"), [w / FACTOR for w in ladder()], 1),
    "dynamic": (scaled("dynamic_ntk"), stretched(mp.mpf(FACTOR) * LENGTH / ORIGINAL - FACTOR + 1), 1),
    "alpha": (scaled("ntk_alpha"), stretched(FACTOR), 1),
    "yarn": (scaled("yarn"), yarn(True), YARN_MAGNITUDE),
    "yarn untruncated": (scaled("yarn", truncate=False), yarn(False), YARN_MAGNITUDE),
    "llama3": (scaled("llama3"), blended(lambda _, w: (ORIGINAL * w / (2 * mp.pi) - 1) / 3), 1),
    "longrope": (
        scaled("longrope", short_factors=[1.0] * len(PAIRS), long_factors=DIVISORS),
        DIVIDED,
        mp.sqrt(1 + mp.log(FACTOR) / mp.log(ORIGINAL)),
    ),
    "proportional": (scaled("proportional", fraction=0.25), [w / FACTOR * (i < 12) for i, w in enumerate(ladder())], 1),
}


def worst(got, true):
    return max(abs(a - b) for a, b in zip(got, true, strict=True))


@pytest.mark.parametrize("name", SCHEDULES)
def test_schedule(name):
    fields, frequencies, magnitude = SCHEDULES[name]
    encoding = posenc.Rotary(WIDTH, base=BASE, **fields)
    for position in POSITIONS:
        true = [magnitude * function(position * w) for function in (mp.cos, mp.sin) for w in frequencies]
        assert worst(reference_hook.rotary_row(encoding, position), true) < 2e-15
        cos, sin = posenc.fill_cos_sin(encoding, [position])
        assert worst(cos[0].tolist() + sin[0].tolist(), true) <= 2**-23 * (1 if magnitude == 1 else 2 * magnitude)


@pytest.mark.parametrize("dim", [7, 512])
def test_sinusoid(dim):
    for position in POSITIONS:
        angles = [position * mp.power(10000, mp.mpf(-(i // 2 * 2)) / dim) for i in range(dim)]
        reference = reference_hook.sinusoid_row(posenc.Sinusoid(dim), position)
        assert worst(reference, [(mp.cos if i % 2 else mp.sin)(angle) for i, angle in enumerate(angles)]) < 2e-15
