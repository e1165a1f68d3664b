"""Synthetic beer reviews in the format of `beer_50000.json`. No beer, review or person in them is real.

Randomness comes from SHAKE-256 and goes through exact or correctly rounded arithmetic only, so every
version of Python and NumPy, on every platform, writes the same bytes.
"""

import hashlib
import time

import numpy as np

ROWS = 50_000
MALE, FEMALE = 20_095, 308
AGED_UNDER_80, AGED_OVER_110 = 10_389, 105
YEAR = 365 * 24 * 60 * 60
FIRST_REVIEW, LAST_REVIEW = 1_009_843_200, 1_325_376_000
COLLECTED = 1_418_000_000
BEERS, USERS = 1_900, 11_000

SEED = "beer 1"
BY_MONTH = np.array([-2, -4, -4, -5, -6, -7, -8, -12, 2, 10, 15, 21]) / 90

# Each with its usual ABV.
STYLES = {
    "Light Lager": 4.1, "English Bitter": 4.2, "Irish Dry Stout": 4.5, "German Pilsener": 4.9,
    "Hefeweizen": 5.2, "American Pale Ale (APA)": 5.5, "Rauchbier": 5.6, "American Porter": 6.0,
    "Saison / Farmhouse Ale": 6.5, "American IPA": 6.8, "Dubbel": 7.4, "Doppelbock": 7.9,
    "Scotch Ale / Wee Heavy": 8.4, "Tripel": 8.8, "American Double / Imperial IPA": 9.3,
    "Russian Imperial Stout": 10.2, "American Barleywine": 10.8, "Eisbock": 12.5,
}  # fmt: skip
ADJECTIVES = "Amber Crooked Drowsy Foggy Gilded Hollow Idle Lucky Mossy Northern Quiet Rusty Salty Velvet"
NOUNS = "Anvil Badger Compass Ferry Heron Kettle Lantern Marmot Orchard Pebble Quill Thistle Walrus Windmill"
COLOURS = "straw,pale gold,copper,amber,ruby,chestnut,dark brown,nearly black"
FLAVOURS = "caramel,pine,grapefruit,toast,coffee,banana,clove,dark fruit,honey,cocoa,fresh bread,vanilla"
SENTENCES = [
    "Pours {colour} with a finger of foam that fades to a thin ring.",
    "In the glass it is {colour}, and the head leaves a little lace behind.",
    "The nose is mostly {first}, with some {second} once it warms up.",
    "Smells of {first} and {second}, and not much else.",
    "The first sip brings {first}; {second} follows and lingers for a while.",
    "I expected more {first}, but it's the {second} that carries the taste.",
    "Medium body, steady carbonation and a finish that hints at {first}.",
    "A friend said {first}, I said {second}, and we ordered another to settle it.",
]
VERDICTS = [
    "I would not order it again.",
    "Not for me, on the whole.",
    "Decent, if easy to forget.",
    "A good one that I'd buy again.",
    "Among the best I have had this year.",
]


def uniform(name, count=ROWS):
    """A stream of numbers in [0, 1) that depends on the name alone."""
    stream = hashlib.shake_256(f"{SEED}/{name}".encode()).digest(4 * count)
    return np.frombuffer(stream, "<u4") / 2**32


def integers(name, below, count=ROWS):
    return (uniform(name, count) * below).astype(np.int64)


def bell(name, count=ROWS):
    """Nearly normal, with a mean of 0 and a variance of 1."""
    return sum(uniform(f"{name} {term}", count) * 2 - 1 for term in range(3))


def in_halves(values):
    return np.clip(np.rint(values * 2) / 2, 1, 5)


def names(label, count, joiner):
    first, second = ADJECTIVES.split(), NOUNS.split()
    picks = integers(label, len(first) * len(second), count).tolist()
    return [first[pick % len(first)] + joiner + second[pick // len(first)] for pick in picks]


def beers():
    """Each row's beer, as its fields and as its ABV."""
    styles = [list(STYLES)[pick] for pick in integers("style", len(STYLES), BEERS)]
    usual = np.array([STYLES[style] for style in styles])
    abv = np.rint(usual * (10 + bell("abv", BEERS))) / 10
    brewers = integers("brewer", 400, BEERS).tolist()
    fields = [
        f"'beer/style': {style!r}, 'beer/name': {name!r}, 'beer/ABV': {strength}, "
        f"'beer/beerId': '{1000 + number}', 'beer/brewerId': '{100 + brewers[number]}'"
        for number, (style, name, strength) in enumerate(
            zip(styles, names("beer", BEERS, " "), abv.tolist(), strict=True)
        )
    ]
    rows = np.sort(integers("rows", BEERS))
    return [fields[beer] for beer in rows.tolist()], abv[rows]


def reviewers():
    """Each row's reviewer, as their fields, whether male, whether female, and the age in seconds or 0."""
    # A row's place in a shuffled order settles what its reviewer has stated, so that the counts are exact.
    place = np.argsort(np.argsort(uniform("place"), kind="stable"), kind="stable")
    is_male = place < MALE
    is_female = ~is_male & (place < MALE + FEMALE)
    age_place = (place - (MALE + FEMALE - 9_900)) % ROWS
    is_adult = age_place < AGED_UNDER_80
    is_ancient = ~is_adult & (age_place < AGED_UNDER_80 + AGED_OVER_110)
    group = is_male + 2 * is_female + 4 * is_adult + 8 * is_ancient
    user = place * USERS // ROWS
    tail = uniform("tail", USERS)[user]
    adult_years = 25 + 14 * uniform("age", USERS)[user] + 36 * tail * tail * tail * tail
    years = np.where(is_ancient, 111 + 3 * tail, adult_years)
    born = (COLLECTED - (years * YEAR).astype(np.int64)) // 86_400 * 86_400
    age = np.where(is_adult | is_ancient, COLLECTED - born, 0)
    handles = names("user", USERS, "")
    birthdays = np.datetime_as_string(born.astype("datetime64[s]"), unit="D").tolist()
    fields = []
    for number, kind, seconds, birthday in zip(
        user.tolist(), group.tolist(), age.tolist(), birthdays, strict=True
    ):
        text = f"'user/profileName': '{handles[number]}{number * 16 + kind}'"
        if kind & 3:
            text += f", 'user/gender': '{'Male' if kind & 1 else 'Female'}'"
        if seconds:
            year, month, day = map(int, birthday.split("-"))
            name = "JanFebMarAprMayJunJulAugSepOctNovDec"[3 * month - 3 : 3 * month]
            text += (
                f", 'user/ageInSeconds': {seconds}, 'user/birthdayRaw': '{name} {day}, {year}'"
                f", 'user/birthdayUnix': {COLLECTED - seconds}"
            )
        fields.append(text)
    return fields, is_male, is_female, np.where(is_adult, age, 0)


def opinions(abv, is_male, is_female, age, month):
    """How much each reviewer liked the beer, before rounding. The constants give the real file's fits."""
    mood = uniform("mood")
    # Most reviews are kind and a few are harsh.
    harsh = mood * mood
    harsh = harsh * harsh * harsh * harsh
    return (
        3.2242
        + 0.1812 * abv
        - 0.0072 * abv * abv
        + 0.02 * is_male
        + 0.165 * is_female
        + (age > 0) * (0.214 - 0.1729e-9 * age)
        + BY_MONTH[month - 1]
        + 0.5561 * bell("taste")
        - 1.9 * harsh
    )


def texts(overall):
    colours, flavours = COLOURS.split(","), FLAVOURS.split(",")
    pool = [
        sentence.format(colour=colours[(one + step) % len(colours)], first=first, second=flavours[one - step])
        for sentence in SENTENCES
        for one, first in enumerate(flavours)
        for step in range(1, 6)
    ]
    picks = integers("sentences", len(pool), ROWS * 15).reshape(ROWS, 15).tolist()
    lengths = (5 + integers("length", 11)).tolist()
    return [
        " ".join([pool[pick] for pick in row[:length]]) + "\\t\\t" + VERDICTS[int(rating) - 1]
        for row, length, rating in zip(picks, lengths, overall.tolist(), strict=True)
    ]


def generate():
    beer_fields, abv = beers()
    user_fields, is_male, is_female, age = reviewers()
    moments = (FIRST_REVIEW + integers("time", LAST_REVIEW - FIRST_REVIEW)).tolist()
    clocks = [time.gmtime(moment) for moment in moments]
    liking = opinions(abv, is_male, is_female, age, np.array([clock.tm_mon for clock in clocks]))
    overall = in_halves(liking)
    aspects = [
        in_halves(1.5 + 0.6 * liking + 0.45 * bell(aspect)).tolist()
        for aspect in ("appearance", "palate", "flavour", "aroma")
    ]
    rows = zip(
        beer_fields, user_fields, moments, clocks, overall.tolist(), texts(overall), *aspects, strict=True
    )
    return "".join(
        f"{{'review/appearance': {appearance}, 'review/palate': {palate}, 'review/taste': {taste}, {beer}, "
        f"'review/timeUnix': {moment}, 'review/timeStruct': {{'isdst': 0, 'mday': {clock.tm_mday}, "
        f"'hour': {clock.tm_hour}, 'min': {clock.tm_min}, 'sec': {clock.tm_sec}, 'mon': {clock.tm_mon}, "
        f"'year': {clock.tm_year}, 'yday': {clock.tm_yday}, 'wday': {clock.tm_wday}}}, "
        f"'review/overall': {rating}, 'review/text': \"{text}\", {user}, 'review/aroma': {aroma}}}\n"
        for beer, user, moment, clock, rating, text, appearance, palate, taste, aroma in rows
    ).encode()
