"""Boxes that share a gallery through a real Redis."""

import pytest
import redis
from hypothesis import given
from hypothesis import strategies as st

from rig.redis_servers import cluster
from sidelong_daemon.events import RedisAddress
from sidelong_gallery.dossiers import absorb, dossier_of
from sidelong_gallery.errors import GalleryError
from sidelong_gallery.replication import DOSSIERS, KEYS, ORDER, STATE, Replicator
from sidelong_gallery.store import Store
from tests.support.records import record


class Box(Store):
    def __init__(self, client, key="the shared key"):
        super().__init__(None)
        self.replicator = Replicator(self, client, key, list)

    def sync(self):
        while self.replicator.step():
            pass

    def names(self):
        return [person.name for person, _ in self.people()]


@pytest.fixture
def client(redis_server):
    with redis.Redis.from_url(redis_server.url, protocol=2) as client:
        yield client


@pytest.fixture
def boxes(client):
    """Three that all know Ada and Bob."""
    boxes = [Box(client) for _ in range(3)]
    for name in ("Ada", "Bob"):
        boxes[0].add(name, record(jpeg=f"SECRET {name}".encode(), embeddings=b"SECRET"))
    sync(*boxes)
    return boxes


def sync(*boxes):
    for box in boxes:
        box.sync()


def dossiers(store):
    return {id: dossier_of(store, id) for _, _, id in store.changed_since(0, -1)}


def test_a_new_box_gets_all_and_then_the_boxes_fall_quiet(boxes, client):
    for number in range(120):
        boxes[1].add(f"person {number}", record())
    new = Box(client)
    sync(boxes[1], new, *boxes)
    assert len(new.names()) == 122
    assert dossiers(new) == dossiers(boxes[1])
    assert client.hget(STATE, "count") == b"122"


def test_erasure_wins_over_what_an_offline_box_did_meanwhile(boxes, client):
    eraser, offline, other = boxes
    ada = eraser.remove("Ada")
    offline.add("Ada", record())
    offline.edit(offline.get("Ada"), {"name": "Ada L."})
    sync(offline, other, eraser, offline, other)
    assert [box.names() for box in boxes] == [["Bob"]] * 3
    assert len(client.hget(DOSSIERS, ada.id)) < 100


def test_erasure_reaches_a_template_that_was_merged_away_meanwhile(boxes):
    eraser, offline, _ = boxes
    offline.merge(offline.get("Ada"), offline.get("Bob"))
    eraser.remove("Ada")
    sync(offline, eraser, offline, eraser)
    for box in (eraser, offline):
        assert [each.jpeg for each in box.templates_of(box.get("Bob").number)] == [b"SECRET Bob"]


def test_a_merge_and_edits_of_different_details_all_arrive(boxes):
    first, second, third = boxes
    first.merge(first.get("Ada"), first.get("Bob"))
    first.edit(first.get("Bob"), {"expires_at": "2001-01-01T00:00:00Z"})
    second.edit(second.get("Bob"), {"name": "Robert"})
    sync(first, second, third, first)
    for box in boxes:
        [(person, templates)] = box.people()
        assert (person.name, person.has_expired, templates) == ("Robert", True, 2)


@pytest.mark.parametrize(
    "lost", [KEYS, [STATE], [ORDER], [DOSSIERS]], ids=["all", "state", "order", "dossiers"]
)
def test_an_emptied_redis_erases_and_revives_nobody(lost, boxes, client):
    eraser, stale, _ = boxes
    eraser.remove("Ada")
    sync(eraser)
    client.delete(*lost)
    sync(stale, eraser, stale, new := Box(client))
    assert eraser.names() == stale.names() == new.names() == ["Bob"]


def test_a_redis_that_restarts_from_an_older_copy_is_given_what_it_lost(
    boxes, client, redis_server
):
    older = {key: client.dump(key) for key in KEYS}
    boxes[0].remove("Ada")
    sync(boxes[0])
    for key, dumped in older.items():
        client.restore(key, 0, dumped, replace=True)
    redis_server.kill()
    redis_server.start()
    boxes[1].add("Cy", record())
    sync(boxes[1], *boxes)
    assert [box.names() for box in boxes] == [["Bob", "Cy"]] * 3


def test_a_subscriber_can_neither_read_nor_enrol_nor_revive(boxes, client):
    held = client.hgetall(DOSSIERS)
    assert not any(word in sealed for sealed in held.values() for word in (b"SECRET", b"a.jpg"))
    outsider = Box(client, "another key")
    outsider.add("Intruder", record())
    with pytest.raises(GalleryError, match="another key"):
        outsider.sync()

    ada, bob = boxes[0].remove("Ada"), boxes[0].get("Bob")
    sync(*boxes)
    tampered = {ada.id: held[ada.id.encode()], "copy": held[bob.id.encode()], bob.id: b"junk"}
    for id, sealed in tampered.items():
        client.hset(DOSSIERS, id, sealed)
        client.zadd(ORDER, {id: client.hincrby(STATE, "count")})
    sync(*boxes, new := Box(client))
    assert [box.names() for box in (*boxes, new)] == [["Bob"]] * 4


def test_it_works_on_a_cluster(redis_server, tmp_path):
    with cluster(tmp_path) as nodes:
        first, second = (Box(RedisAddress(node.url, cluster=True).connect()) for node in nodes[:2])
        first.add("Ada", record())
        sync(first, second)
    assert second.names() == ["Ada"]


places = st.integers(0, 2)


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["enrol", "add", "rename", "drop", "merge", "erase", "tell", "tell"]),
            places,
            places,
        ),
        max_size=30,
    )
)
def test_boxes_agree_in_the_end_and_no_erased_template_survives(history):
    stores, erased = [Store(None) for _ in range(3)], set()

    def tell(teller, hearer):
        for dossier in dossiers(teller).values():
            absorb(hearer, dossier, list)

    for step, (action, here, there) in enumerate(history):
        store = stores[here]
        people = [person for person, _ in store.people()]
        person = people[there % len(people)] if people else None
        owned = [each.id for each in store.templates_of(person.number)] if person else []
        if action == "tell":
            tell(store, stores[there])
        elif action == "enrol" or person is None:
            store.add(f"person {step}", record())
        elif action == "add":
            store.add_template(person.number, record())
        elif action == "rename":
            store.edit(person, {"name": f"name {step}"})
        elif action == "drop" and len(set(owned)) == len(owned) > 1:
            erased.add(store.remove_template(person, owned[0]).id)
        elif action == "merge" and person != people[0]:
            store.merge(person, people[0])
        elif action == "erase":
            erased |= {store.remove(person.id).id, *owned}
    for here in [0, 1, 2] * 2:
        tell(stores[here], stores[(here + 1) % 3])
    first, *others = map(dossiers, stores)
    assert all(first[id].agrees_with(other[id]) for other in others for id in first | other)
    living = {id for id, each in first.items() if each.details}
    assert not erased & (
        living | {record.id for each in first.values() for record in each.templates}
    )
