"""What holds for any input. `python -m tests.fuzzing` goes on where the seeds here end."""

import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sfumato_models.files import StoredFile
from sfumato_models.inputs.archives import unpack
from sfumato_models.inputs.file import InputFile
from sfumato_models.packages.manifest import MANIFEST_NAME, Manifest, json_object, validated
from sfumato_models.packages.writing import write_package
from sfumato_models.suppliers.options import SupplierOptions
from sfumato_models.suppliers.roles import columns_by_role
from tests.fuzzing.targets import try_seed
from tests.purchase_orders import EXAMPLE
from tests.samples import tar_of, zip_of

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)

WORDS = st.text(st.characters(categories=["L", "N"]), min_size=1, max_size=60)
PATHS = st.lists(WORDS, min_size=1, max_size=3).map("/".join)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(-1e308, 1e308) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, on the way to a refusal
@pytest.mark.parametrize(
    ("target", "count"),
    [
        ("archives", 200),
        ("tables", 100),
        ("manifests", 100),
        ("options", 200),
        pytest.param("downloads", 100, marks=pytest.mark.external),
        pytest.param("jobs", 30, marks=pytest.mark.external),
    ],
)
def test_an_odd_input_is_read_or_refused_with_a_reason(target, count):
    assert {try_seed(target, seed) for seed in range(count)} == {True, False}


def members_of(data):
    with unpack([InputFile.from_bytes("upload", data)]) as unpacked:
        return [(file.name, file.read()) for file in unpacked.files]


@seeded
@given(st.dictionaries(PATHS, st.binary(), max_size=4), st.sampled_from([zip_of, tar_of]))
def test_what_was_packed_comes_back(members, pack):
    members = {"first": b""} | members
    expected = [(unicodedata.normalize("NFC", name), data) for name, data in members.items()]
    assert members_of(pack(members)) == expected


@seeded
@given(report=st.dictionaries(st.text(), JSON, max_size=3))
def test_a_manifest_comes_back_as_it_was_written(report):
    file = StoredFile.at(EXAMPLE)
    manifest = Manifest(task="custom", report=report, files={"a.csv": file.sha256})
    members = dict(members_of(b"".join(write_package(manifest, {"a.csv": file}))))
    assert validated(Manifest, json_object(members[MANIFEST_NAME], ""), "") == manifest


@seeded
@given(st.data(), st.permutations(["supplier", "due_date", "delivery_date", "unit_price"]))
def test_columns_keep_their_roles_in_any_order_and_spelling(data, roles):
    def respelt(name):
        letters = [data.draw(st.sampled_from([letter, letter.upper()])) for letter in name]
        return "".join(letters).replace("_", data.draw(st.sampled_from(["", " ", "-", "\xa0"])))

    columns = {role: respelt(role) for role in roles}
    options = SupplierOptions(columns={"material": respelt("part_no")})
    found = columns_by_role([*columns.values(), "Part No"], options)
    assert found == columns | {"material": "Part No"}
