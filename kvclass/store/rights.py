"""The rights that a gateway's Redis user needs. docs/operations.md has an ACL that gives them."""

from kvclass.errors import KvclassError, some
from kvclass.store.connection import Link

# Tried with a key of the store as each argument.
_ON_KEYS = """
DEL EXISTS EXPIRE GET GETDEL GETRANGE MGET PERSIST PEXPIREAT PEXPIRETIME RENAME SET TYPE UNLINK
HDEL HEXISTS HGET HGETALL HINCRBY HKEYS HLEN HMGET HSCAN HSET HSETNX HSTRLEN HVALS
LINDEX LLEN LPOP LPUSH LRANGE LTRIM RPUSH
SADD SCARD SINTER SISMEMBER SMEMBERS SMISMEMBER SREM SSCAN SUNION SUNIONSTORE
XACK XADD XAUTOCLAIM XCLAIM XDEL XLEN XPENDING XRANGE XREVRANGE XSETID XTRIM
XGROUP|CREATE XGROUP|CREATECONSUMER XGROUP|DESTROY XINFO|CONSUMERS XINFO|GROUPS XINFO|STREAM
ZADD ZCARD ZMSCORE ZRANGE ZRANGEBYLEX ZRANGEBYSCORE ZREM ZREVRANGE ZREVRANGEBYLEX ZREVRANGEBYSCORE
ZPOPMIN ZREMRANGEBYSCORE ZSCAN ZSCORE
"""
# Redis finds the keys and channels among the arguments, so these need their true form.
_OTHERS = (
    "FCALL f 1 {prefix}",
    "FCALL_RO f 1 {prefix}",
    "EVALSHA s 1 {prefix}",
    "FUNCTION|LOAD code",
    "XREADGROUP GROUP g c STREAMS {prefix}:key >",
    "PUBLISH {prefix}:changes text",
    "PUBLISH {prefix}:staging:id:changes text",
    "SUBSCRIBE {prefix}:changes",
    "SCAN 0",
    "PING",
    "TIME",
)
# Gives the denied commands. One that the server lacks counts as denied.
_DENIED = """local denied = {}
for _, line in ipairs(ARGV) do
  local words = {}
  for word in string.gmatch(line, '[^ |]+') do words[#words + 1] = word end
  local is_known, is_allowed = pcall(redis.acl_check_cmd, unpack(words))
  if not (is_known and is_allowed) then denied[#denied + 1] = string.match(line, '%S+') end
end
return denied"""


def needed(prefix: str) -> list[str]:
    keys = f" {prefix}:key" * 5
    return [name + keys for name in _ON_KEYS.split()] + [
        line.format(prefix=prefix) for line in _OTHERS
    ]


async def require(link: Link, prefix: str, *more: str) -> None:
    """Or the lack would show only at some later write, which it might leave half made."""
    lines = (*needed(prefix), *more)
    found = await link.read("EVAL", _DENIED, 1, prefix, *lines)
    denied = [name.decode() for name in dict.fromkeys(found)]
    if not denied:
        return
    grants = [f"+{name.lower()}" for name in denied]
    if "GET" in denied and "SET" in denied:
        grants.insert(0, f"~{prefix}*")
    if "PUBLISH" in denied or "SUBSCRIBE" in denied:
        grants.insert(0, f"&{prefix}:*")
    raise KvclassError(
        f"this Redis user may not use {some(denied, 10)}; it needs {some(grants, 10, ' ')}. "
        "docs/operations.md has the whole ACL"
    )
