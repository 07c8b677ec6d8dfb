"""Models and their files."""

import functools
import json
import pickle
from dataclasses import fields, replace

import numpy as np
import pytest
from click.testing import CliRunner

import hierseg
from hierseg import Hierarchy, Model
from hierseg._base.archive import write_archive
from hierseg.cli import main
from hierseg.model import SHIPPED, WEIGHTS, Architecture, Encoder, Input, Layer, Output, as_model
from scenes import PHOTO, content, photo
from shared_data import PROJECT

# Release 0.1.0 wrote these: its shipped model, and that model's hierarchies of `photo(8)`.
RELEASED = PROJECT / "tests" / "data"
VERSION_1 = RELEASED / "model_v1.npz"

LARGE_PHOTO = photo(1).repeat(2, 0).repeat(2, 1)[:700, :700]
DECODER = Architecture(
    (Input("image", 3), Input("features", 8, cell=4)),
    (
        Layer("lift", "features", 4, size=1),
        Layer("stem", "image", 4, size=4, stride=2, shortcut="lift", rectify=False),
    ),
    (Output("boundary", "stem", shuffle=True),),
)


def smallest(standard):
    """A network of one layer for each output, which takes and gives what a `standard` one does."""
    (given,), layers = standard.inputs, []
    for output in standard.outputs:
        channels, cell = standard.planes[output.source]
        layers.append(Layer(output.source, given.name, channels, size=cell, stride=cell))
    return replace(standard, layers=layers)


NETWORKS = {name: smallest(one) for name, one in Model.shipped("objects").architectures.items()}
NETWORKS["decoder"] = DECODER


def decoder(**changes):
    arrays = {
        f"{part}.{name}": np.ones(shape)
        for part, network in NETWORKS.items()
        for name, shape in network.weight_shapes.items()
    }
    model = Model(
        arrays | {"threshold": 0.5},
        kind="objects",
        architectures=NETWORKS,
        input_rule="stretch",
        scale_rule="diameter",
        halo=120,
        training_data="Scenes drawn by Zoë",
        licence="CC0",
        encoder=Encoder("owner/encoder", "ab" * 32),
        base="0123abcd",
    )
    return replace(model, **changes)


def description(model):
    return [getattr(model, field.name) for field in fields(model)[1:]]


def header_of(path):
    with np.load(path) as archive:
        return json.loads(archive["header.json"])["model"]


@pytest.mark.parametrize("name", SHIPPED)
def test_a_model_behaves_alike_whether_named_passed_or_loaded(name, tmp_path):
    model = Model.shipped(name)
    model.save(tmp_path / "copy")
    ways = [name, model, tmp_path / "copy", pickle.loads(pickle.dumps(model))]
    image = LARGE_PHOTO[:96, :96] if name == "objects-large" else LARGE_PHOTO  # it never reduces
    results = [hierseg.segment(image, model=way) for way in ways]
    assert len({(content(result), repr(result.provenance)) for result in results}) == 1
    assert model.training_data
    assert model.licence
    assert (WEIGHTS / f"{name}.npz").stat().st_size < 5e6


def test_the_scale_rule_belongs_to_the_model():
    models = [Model.shipped(), replace(Model.shipped(), scale_rule="native"), VERSION_1]
    assert [hierseg.segment(LARGE_PHOTO, model=m).provenance.scale for m in models] == [0.5, 1, 1]


@pytest.mark.parametrize("method", ["learned", "gpb"])
def test_a_version_1_model_gives_the_results_that_it_gave(method, tmp_path):
    then = Hierarchy.load(RELEASED / f"model_v1_{method}.npz")
    Model.load(VERSION_1).save(tmp_path / "version_2")
    for model in (VERSION_1, tmp_path / "version_2"):
        now = hierseg.segment(photo(8), method=method, model=model)
        assert now.provenance.model == then.provenance.model == "886dc9c2"
        assert now.provenance.default_threshold == then.provenance.default_threshold
        # Processors round differently, which may move a few pixels.
        assert (np.abs(now.ucm2() - then.ucm2()) < 0.01).mean() > 0.99


def test_a_version_1_model_sees_dim_data_at_the_contrast_that_it_was_fitted_to():
    image = photo(8).astype(np.uint16) * 3 + 5001
    low, high = image.min(), image.max()
    twice_as_wide = low - (high - low) / 2, high + (high - low) / 2
    tiled = functools.partial(hierseg.segment_tiled, progress=False)
    for call in (hierseg.segment, tiled):
        then = call(image, model=VERSION_1, value_range=twice_as_wide)
        np.testing.assert_array_equal(call(image, model=VERSION_1).heights, then.heights)


def test_a_description_survives_its_file(tmp_path):
    decoder().save(tmp_path / "model")
    loaded = Model.load(tmp_path / "model")
    assert description(loaded) == description(decoder())
    assert loaded.fingerprint == decoder().fingerprint
    inputs = np.ones((3, 10, 7), np.float32), np.ones((8, 3, 2), np.float32)
    assert loaded.networks["decoder"](*inputs)["boundary"].shape == (1, 10, 7)


def test_the_fingerprint_follows_what_decides_the_contours():
    lift, stem = DECODER.layers
    rectified = replace(DECODER, layers=(lift, replace(stem, rectify=True)))
    others = [
        decoder(),
        decoder(input_rule="range"),
        decoder(architectures=NETWORKS | {"decoder": rectified}),
        decoder(encoder=Encoder("owner/encoder", "cd" * 32)),
    ]
    assert len({model.fingerprint for model in others}) == len(others)
    assert decoder(licence="MIT").fingerprint == decoder().fingerprint


def test_gpb_is_an_optional_part(tmp_path):
    model = Model.shipped()
    arrays = {name: array for name, array in model.arrays.items() if not name.startswith("gpb")}
    replace(model, arrays=arrays).save(tmp_path / "model")
    without, whole = (hierseg.segment(photo(), model=m) for m in (tmp_path / "model", model))
    assert content(without) == content(whole)
    with pytest.raises(ValueError, match="no weights for method='gpb'"):
        hierseg.segment(photo(), method="gpb", model=tmp_path / "model")


def test_a_name_is_told_from_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError, match="nor a shipped model: photo"):
        as_model("foto")
    outcome = CliRunner().invoke(main, ["segment", str(PHOTO), "-o", "photo", "--model", "photo"])
    assert outcome.exit_code == 0, outcome.output
    monkeypatch.chdir("photo")
    decoder().save("photo")
    assert as_model("./photo").kind == "objects"
    with pytest.raises(ValueError, match="both a shipped model and a file"):
        as_model("photo")


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("network.boundary.bias", None, "needs an array 'network.boundary.bias'"),
        ("network.boundary.bias", np.ones(7), "of shape"),
        ("network.boundary.bias", np.full(4, np.nan), "must be numbers"),
        ("network.boundary.bias", np.full(4, 3e38), "must be numbers"),
        ("learned.grey.shares", None, "needs an array"),
        ("learned.grey.shares", np.linspace(1, 0, 33), "never fall"),
        ("learned.color.threshold", np.array(-1), "from 0 to 1"),
        ("gpb.color.cues", np.ones((2, 11)), "of shape"),
        ("gpb.grey.sigmoid", None, "needs an array"),
    ],
)
def test_damaged_arrays_are_refused(name, value, message, tmp_path):
    arrays = {k: v for k, v in (Model.shipped().arrays | {name: value}).items() if v is not None}
    header = {"model": header_of(WEIGHTS / "photo.npz")}
    write_archive(tmp_path / "model", "model", 2, header, arrays)
    with pytest.raises(ValueError, match=message):
        Model.load(tmp_path / "model")


@pytest.mark.parametrize("value", [-1, 0, 1e5])
@pytest.mark.parametrize(
    "name",
    ["network.embedding.bias", "learned.color.stage.1.score.kernel", "gpb.color.cues"],
)
def test_senseless_weights_still_give_heights_from_0_to_1(name, value):
    model = Model.shipped()
    model = replace(model, arrays=model.arrays | {name: np.full_like(model.arrays[name], value)})
    method = "gpb" if name.startswith("gpb") else "learned"
    heights = hierseg.segment(photo(16), method=method, model=model).heights
    assert ((heights >= 0) & (heights <= 1)).all()


def slots(document):
    """Each (container, key) of a JSON document."""
    for key in document if isinstance(document, dict) else range(len(document)):
        yield document, key
        if isinstance(document[key], dict | list):
            yield from slots(document[key])


def test_a_tampered_description_is_refused_or_runs(tmp_path):
    path, model = tmp_path / "model", decoder()
    model.save(path)
    untouched = header_of(path)
    original, outcomes = json.dumps(untouched), []
    alike = [part for name, part in untouched["architectures"].items() if name != "decoder"]
    others = {id(container) for part in alike for container, _ in slots(part)}
    for index, (container, _) in enumerate(slots(untouched)):
        if id(container) in others:
            continue
        for value in (None, -1, 2, 1.5, 10**30, "image", [], {}, [[0]]):
            header = json.loads(original)
            container, key = list(slots(header))[index]
            container[key] = value
            write_archive(path, "model", 2, {"model": header}, model.arrays)
            try:
                networks = Model.load(path).networks.values()
            except ValueError as error:
                outcomes.append(str(path) in str(error))
                continue
            for network in networks:
                given = network.architecture.inputs
                assert network(*(np.ones((x.channels, *[16 // x.cell] * 2), "f") for x in given))
    assert all(outcomes)
    assert len(outcomes) > 350


def test_files_that_are_no_model_are_refused(tmp_path):
    path = tmp_path / "model"
    for version, arrays, message in [
        (3, {}, "needs a newer hierseg"),
        (1, {}, "needs a network"),
        (1, {"zeros": np.zeros(2**28 + 1, np.uint8)}, "the limit is"),
    ]:
        write_archive(path, "model", version, {}, arrays)
        with pytest.raises(ValueError, match=message):
            Model.load(path)
    path.write_bytes(VERSION_1.read_bytes()[:-1000])
    with pytest.raises(ValueError, match="not a readable hierseg model"):
        Model.load(path)


def test_a_model_that_could_not_be_loaded_is_not_saved(tmp_path):
    with pytest.raises(ValueError, match="no encoder"):
        decoder(encoder=None).save(tmp_path / "model")
    assert not list(tmp_path.iterdir())
