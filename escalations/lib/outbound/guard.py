"""Keeps channels away from private addresses, unless `AGENCY_OUTBOUND_ALLOW` lists them.

It checks the address that the socket connects to, not an earlier lookup. This prevents DNS rebinding.
"""

import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Any

from django.conf import settings

from escalations.lib.outbound.errors import InvalidTarget

Address = IPv4Address | IPv6Address

_NAT64 = ip_network("64:ff9b::/96")
_blocked: ContextVar[list["PrivateAddress"] | None] = ContextVar("blocked", default=None)


class PrivateAddress(PermissionError):
    def __init__(self, host: object) -> None:
        super().__init__(f"{host} is a private address. To let Agency reach it, list it in AGENCY_OUTBOUND_ALLOW.")


def resolve(host: str) -> list[Address]:
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(ip_address(info[4][0]) for info in found))


def permitted_addresses(host: str) -> list[Address]:
    """Resolve `host` to its permitted addresses. The caller must connect to these, not to the name."""
    addresses = resolve(host)
    if _normalize(host) in _allowed_names():
        return addresses
    if permitted := [address for address in addresses if is_permitted(address)]:
        return permitted
    raise PrivateAddress(host if host == str(addresses[0]) else f"{host} ({addresses[0]})")


def is_permitted(address: Address) -> bool:
    address = _unwrap_ipv4(address)
    allowed = filter(None, map(_parse_network, settings.OUTBOUND_ALLOW))
    return _is_public(address) or any(address in network for network in allowed)


def reject_private_literal(host: str) -> None:
    """Give early feedback when a channel is set up. This resolves no name, so it doesn't replace the guard."""
    try:
        addresses = [ip_address("127.0.0.1"), ip_address("::1")] if host == "localhost" else [ip_address(host)]
    except ValueError:
        return
    if host not in _allowed_names() and not any(is_permitted(address) for address in addresses):
        raise InvalidTarget(str(PrivateAddress(host)))


@contextmanager
def guard_sockets() -> Iterator[list[PrivateAddress]]:
    """Guard a library that opens its own sockets. Yields the errors, since the library may swallow them."""
    _install_audit_hook()
    blocked: list[PrivateAddress] = []
    token = _blocked.set(blocked)
    try:
        yield blocked
    finally:
        _blocked.reset(token)


@cache
def _install_audit_hook() -> None:
    sys.addaudithook(_audit)  # It can't be removed, so only processes that need it pay for it.


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event not in ("socket.connect", "socket.sendto") or (blocked := _blocked.get()) is None:
        return
    host = args[1][0] if isinstance(args[1], tuple) else "A local socket"
    if not _may_connect(host):
        blocked.append(PrivateAddress(host))
        raise blocked[-1]


def _may_connect(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:  # The OS would resolve the name after this check.
        return _normalize(host) in _allowed_names()
    if is_permitted(address):
        return True
    for name in _allowed_names():
        with suppress(OSError, UnicodeError):
            if address in resolve(name):
                return True
    return False


def _is_public(address: Address) -> bool:
    site_local = isinstance(address, IPv6Address) and address.is_site_local
    return address.is_global and not (address.is_multicast or address.is_reserved or site_local)


def _unwrap_ipv4(address: Address) -> Address:
    """The IPv4 address embedded in an IPv6 one, or else the address itself."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _allowed_names() -> set[str]:
    return {_normalize(entry) for entry in settings.OUTBOUND_ALLOW if not _parse_network(entry)}


def _parse_network(entry: str) -> IPv4Network | IPv6Network | None:
    try:
        return ip_network(_normalize(entry), strict=False)
    except ValueError:
        return None


def _normalize(host: str) -> str:
    """Lowercase the host, and strip any brackets, port or final dot."""
    host = host.strip().lower()
    if host.startswith("["):
        return host[1:].partition("]")[0]
    return (host.partition(":")[0] if host.count(":") == 1 else host).rstrip(".")
