"""Damage to files, in ways that get past their outer checks and into the code that reads them."""

import io
import json
import re
import zipfile

import numpy as np
import tifffile

NUMBERS = [0, 1, 2, 3, -1, 300, 2**31, 2**40, 2**64, 10**400, 0.5, 1e-300, 1e300, np.inf, np.nan]
ODD_VALUES = [*NUMBERS, None, True, "", "x", "1", "\0", "\ud800", [], [[]], [1, "x"], {}, {"x": 1}]

_TOKEN = re.compile(rb'(?<==")[^"]*|(?<==)\w+|-?\d[\d.e]*|[A-Za-z_]+')


def pick(options, rng):
    return options[rng.integers(len(options))]


def mutated_bytes(content, rng):
    """Cut a file off, or change it at a place that is not padding."""
    place = pick(np.flatnonzero(np.frombuffer(content, np.uint8)), rng)
    content = bytearray(content)
    match rng.integers(5):
        case 0:
            del content[place:]
        case 1:
            content[place] ^= 1 << rng.integers(8)
        case 2:
            content[place] = rng.choice(list(b"0123456789-e.,([{'\"\xff"))
        case 3:
            content[max(place - 3, 0) : place + 1] = pick([b"\xff", b"\x7f", b"\0"], rng) * 4
        case _:
            content[place : place + 4] = rng.bytes(4)
    return bytes(content)


def mutated_text(content, rng):
    """Replace a word, a number or an attribute, by an odd value or by another of the text's own."""
    tokens = list(_TOKEN.finditer(content))
    start, stop = pick(tokens, rng).span()
    odd = str(pick(ODD_VALUES, rng)).encode(errors="surrogatepass")
    return content[:start] + pick([odd, odd, pick(tokens, rng)[0]], rng) + content[stop:]


def _slots(holder):
    """Yield each list or dictionary in a document, with each of its keys."""
    if isinstance(holder, list | dict):
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            yield holder, key
            yield from _slots(holder[key])


def mutated_json(content, rng):
    document = [json.loads(content)]
    slots = list(_slots(document))
    # Early slots are drawn more often, or a long list of like parts would take all the damage.
    holder, key = slots[int(len(slots) * rng.random() ** pick([1, 2], rng))]
    holder, key = (
        pick([(holder, key), pick(slots[-12:], rng)], rng) if rng.random() < 0.3 else (holder, key)
    )
    match rng.integers(6), holder[key]:
        case 0, _ if holder is not document:
            del holder[key]
        case 1, _:
            other, place = pick(slots, rng)
            holder[key] = json.loads(json.dumps(other[place]))
        case 2 | 3 | 4, int() | float():
            holder[key] = pick(NUMBERS, rng)
        case 2, list() | str():
            holder[key] *= 2
        case _:
            holder[key] = pick(ODD_VALUES, rng)
    return json.dumps(document[0]).encode()


def mutated_array(content, rng):
    array = np.load(io.BytesIO(content))
    odd = pick([0, 1, -1, 300, 2**31 - 1, 1e30, np.inf, np.nan], rng)
    with np.errstate(all="ignore"):
        changed = np.where(rng.random(array.shape) < pick([0.1, 1], rng), odd, array)
        changed, rows = changed.astype(array.dtype), np.atleast_1d(array)
        typed = array.astype(pick(["?", "u1", "i1", "u8", ">i4", "f2", "f8", "g"], rng))
    shaped = pick([rows[1:], rows[:0], rows[::-1], rows[..., :0], rows[None], rows.T, rows[0]], rng)
    np.save(buffer := io.BytesIO(), pick([changed, typed, shaped], rng))
    return buffer.getvalue()


def mutated_archive(content, rng):
    """Damage one member, and write checksums that match it."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = pick([next(iter(members)), pick(list(members), rng)], rng)  # the header comes first
    members[name] = mutated(name, members[name], rng)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return buffer.getvalue()


def mutated_description(content, rng):
    """Damage the text in which a TIFF keeps OME's or ImageJ's metadata."""
    with tifffile.TiffFile(buffer := io.BytesIO(content), mode="r+b") as tiff:
        tag = tiff.pages.first.tags["ImageDescription"]
        tag.overwrite(mutated_text(tag.value.encode(), rng))
    return buffer.getvalue()


_BY_ENDING = {
    (".json", ".geojson", ".zarray", ".zattrs"): mutated_json,
    (".npy",): mutated_array,
    (".npz", ".zip"): mutated_archive,
    (".tif",): mutated_description,
    (".csv", ".pgw", ".prj", ".xml"): mutated_text,
}


def mutated(name, content, rng):
    """Damage a file, mostly in a way that suits its format."""
    ways = [way for endings, way in _BY_ENDING.items() if name.endswith(endings)]
    return pick([mutated_bytes, *ways * 4], rng)(content, rng)
