"""What the checks on every write do to secrets, names and times, as a client sees it."""

import json

import pytest

from atticd.engine import limits as engine_limits
from atticd.engine.base import limits as base_limits
from atticd.engine.base.errors import Refused
from atticd.engine.base.name_checks import check_new_name
from atticd.engine.base.redact import MARK
from atticd.engine.memory import checks
from atticd.engine.memory.records import Fact

SECRET = "Harbor#Maple" + "2031!"
ASSIGNED = f"DB_PASS={SECRET}"
SHORT = "a://:p4@b.example "  # its password is shorter than the mark
VERSION = f"{1:015x}-00000000"


def test_every_field_of_a_note_is_redacted(memory):
    fields = dict.fromkeys(("agent", "role"), ASSIGNED) | {"tags": [ASSIGNED], "files": [ASSIGNED]}
    [note_id] = memory.note_add_many([{"space": "s", "text": ASSIGNED, "source": ASSIGNED, **fields}])
    note = json.dumps(memory.note_get(note_id))
    assert SECRET not in note
    assert note.count(f"DB_PASS={MARK}") == 6


def test_a_rule_that_is_only_the_secret_which_its_key_names_is_redacted(memory):
    texts = {
        "db/password": SECRET,
        "smtp/password": "Ask the ops team",
        "api/token": "$API_TOKEN",
        "name": SECRET,
    }
    for name, text in texts.items():
        memory.fact_set(f"repo/shop/{name}", text)
    stored = {name: memory.fact_history(f"repo/shop/{name}")[0]["text"] for name in texts}
    assert stored == texts | {"db/password": MARK}


def cleaned_paths(paths):
    fact = Fact("", "", 1, "", 0, "/k", "text", paths=paths)
    checks.clean_fact(fact)
    return fact.paths


def test_the_paths_of_a_rule_are_checked_and_its_globs_kept():
    globs = [
        "**/secrets/**",
        "src/auth/{token,password}*.ts",
        "keys/[a-z0-9]*.pem",
        "!**/*.key",
        "api/@key/*",
    ]
    assert cleaned_paths([*globs, ASSIGNED]) == [*globs, f"DB_PASS={MARK}"]
    for paths in ([""], ["a" * (engine_limits.PATH_BYTES_MAX + 1)], ["a"] * (base_limits.LIST_ITEMS_MAX + 1)):
        with pytest.raises(Refused, match="PATH"):
            cleaned_paths(paths)


@pytest.mark.parametrize(
    "shape",
    [
        {"token": "§"},
        {"db": [{"user": "app", "Password": "§"}]},
        {"api_key": ["§"]},
        {"env": [{"name": "DB_PASSWORD", "value": "§"}]},
        {"secret": {"value": "§"}},
        {"argv": ["deploy", "--password", "§"]},
        {"headers": {"Authorization": "Bearer §"}},
        {"command": "mysql -p§"},
    ],
    ids=json.dumps,
)
def test_a_key_and_its_value_in_meta_are_judged_together(memory, shape):
    def filled(value):
        return json.loads(json.dumps(shape).replace("\\u00a7", value))

    note = memory.note_get(memory.note_add("s", "text", meta=filled(SECRET)))
    assert note["meta"] == filled(MARK)
    assert note["redacted"]


def test_meta_without_a_secret_is_kept(memory):
    digest = "3f2a91c0d4e5b6a7"
    meta = {
        "file_digests": {"token": digest, "config/secrets": digest},
        "tokens": 1234567,
        "password": "$DB_PASSWORD",
        "fields": ["password", "username"],
        "branch": "fix/token-refresh-2031",
    }
    note = memory.note_get(memory.note_add("s", "text", meta=meta))
    assert note["meta"] == meta
    assert "redacted" not in note


def test_keys_of_meta_that_redaction_makes_alike_keep_their_values(memory):
    meta = {"ghp" + "_" + letter * 36: letter for letter in "ab"}
    stored = memory.note_get(memory.note_add("s", "text", meta=meta))["meta"]
    assert sorted(stored.values()) == ["a", "b"]
    assert all(key.startswith(MARK) for key in stored)


def test_a_record_at_its_limits_stays_within_them_and_merges_elsewhere(memory):
    def filled(size):
        return SHORT.ljust(size, "é")[: len(SHORT) + (size - len(SHORT)) // 2]

    fields = {
        "tags": [filled(base_limits.NAME_BYTES_MAX)],
        "meta": {"k": SHORT.ljust(engine_limits.META_BYTES_MAX - 10, "x")},
    }
    note = memory.note_get(memory.note_add("s", filled(base_limits.TEXT_BYTES_MAX), **fields))
    assert note["text"] == filled(base_limits.TEXT_BYTES_MAX).replace("p4", "**")
    assert "p4" not in json.dumps([note["tags"], note["meta"]])
    assert memory.merge_many([{**note, "id": "a" * 20}]) == [True]


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        ('[120, 4, "/home/ann/secrets/key2", "3f2a91c0d4e5b6a7"]', None),
        ('{"basis": {"name": "token"}, "seen": [7, "3f2a91c0d4e5b6a7"]}', None),
        ('{"password": 123456789012}', f'{{"password":"{MARK}"}}'),
        (f"[{ASSIGNED}", f"[DB_PASS={MARK}"),
        (
            SHORT.ljust(engine_limits.META_BYTES_MAX),
            SHORT.replace("p4", "**").ljust(engine_limits.META_BYTES_MAX),
        ),
    ],
    ids=range(5),
)
def test_a_setting_loses_only_its_secret(value, stored):
    assert checks.clean_setting("cursor", value) == (stored or value)


def test_a_name_that_an_older_store_took_still_merges_and_can_be_set(memory):
    space, key = f"repo/{ASSIGNED}", f"repo/{ASSIGNED}/{ASSIGNED}"
    shared = {"version": VERSION, "at": 1, "text": "old"}
    note = {"type": "note", "id": "a" * 20, "space": space, "session": ASSIGNED, **shared}
    assert memory.merge_many([note, {"type": "fact", "id": "b" * 20, "key": key, **shared}]) == [True, True]
    memory.fact_set(key, "new")
    memory.note_update(note["id"], text="new")
    memory.note_add(space, "another", session=ASSIGNED)
    assert memory.fact_get(key)["text"] == "new"


def test_a_new_name_that_holds_a_secret_is_refused(memory):
    for write in (
        lambda: memory.note_add(ASSIGNED, "text"),
        lambda: memory.note_add("s", "text", kind=ASSIGNED),
        lambda: memory.note_add("s", "text", session=ASSIGNED),
        lambda: memory.fact_set(f"user/{ASSIGNED}", "text"),
        lambda: memory.fact_set(f"repo/{ASSIGNED}/k", "text"),
        lambda: memory.setting_set("s", ASSIGNED, "value"),
    ):
        with pytest.raises(Refused, match="holds a secret"):
            write()


def test_a_setting_that_is_json_stays_json(memory):
    memory.setting_set("s", "login", '{"password": 123456789012}')
    assert json.loads(memory.setting_get("s", "login")) == {"password": MARK}


def test_a_new_name_may_name_a_secret_but_not_hold_one():
    for name in ("repo/shop/db/password", "user/api-key/rotation-2031", "repo/auth2/token:refresh"):
        check_new_name("the key", name)
    with pytest.raises(Refused, match="the key looks like it holds a secret"):
        check_new_name("the key", f"user/{ASSIGNED}")


@pytest.mark.parametrize(
    ("at", "cause"), [(1_800_000_000, "seconds"), (20310131, "before 1974"), (18 * 10**14, "microseconds")]
)
def test_a_time_that_is_not_in_milliseconds_is_refused(memory, at, cause):
    with pytest.raises(Refused, match=f"AT must be milliseconds.* {cause}"):
        memory.note_add("s", "text", at=at)


def test_a_search_period_in_seconds_is_refused(memory):
    for bound in ("since", "until"):
        with pytest.raises(Refused, match=f"{bound.upper()} .* looks like seconds"):
            memory.search("text", **{bound: 1_800_000_000})
    with pytest.raises(Refused, match="looks like seconds"):
        memory.space_stats("s", since=[1_800_000_000])


def test_a_note_that_was_stored_with_seconds_still_merges_and_updates(memory):
    note = {
        "type": "note",
        "id": "a" * 20,
        "space": "s",
        "version": VERSION,
        "at": 1_800_000_000,
        "text": "old",
    }
    assert memory.merge_many([note]) == [True]
    memory.note_update(note["id"], text="new")
    assert memory.note_get(note["id"])["at"] == note["at"]
