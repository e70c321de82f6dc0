"""A backup reads many keys at once, and they go on changing while it writes them out."""

import asyncio

from kvclass.store import backup_keys
from kvclass.store.backup_file import unpack
from kvclass.store.connection import Address, Link


def records_after(store, key, change):
    """Those of `key`, if `change` comes while the key before it is being written out."""

    async def dump():
        link, found = Link(Address(store.url)), []
        try:
            async for name, record in backup_keys.dump(link, [b"first", key.encode()]):
                if name == b"first":
                    change()
                else:
                    found.append(record)
        finally:
            await link.close()
        return found

    store.client.set("first", "value")
    return asyncio.run(dump())


def test_messages_that_wait_are_kept_though_earlier_ones_leave(store):
    messages = [f"message {number}".encode() for number in range(250)]
    store.client.rpush("outbox", *messages)
    records = records_after(store, "outbox", lambda: store.client.lpop("outbox", 10))
    assert [unpack(item) for it in records for item in it["item"]][-240:] == messages[10:]


def test_the_stream_of_a_removed_queue_is_left_out(store):
    store.client.xgroup_create("stream", "workers", "0", mkstream=True)
    assert records_after(store, "stream", lambda: store.client.delete("stream")) == []
