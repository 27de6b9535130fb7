"""Keeps channels away from private addresses, unless `AGENCY_OUTBOUND_ALLOW` lists them.

The check is on the address that a socket connects to, never on an earlier look-up of the name, whose answer may change.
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
Network = IPv4Network | IPv6Network

_NAT64 = ip_network("64:ff9b::/96")
_refusals: ContextVar[list["PrivateAddress"] | None] = ContextVar("refusals", default=None)


class PrivateAddress(PermissionError):
    def __init__(self, where: object) -> None:
        super().__init__(f"{where} is a private address. To let Agency reach it, list it in AGENCY_OUTBOUND_ALLOW.")


def resolve(host: str) -> list[Address]:
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(ip_address(info[4][0]) for info in found))


def permitted_addresses(host: str) -> list[Address]:
    """Where a connection to `host` may go. The caller connects to these, and not to the name."""
    addresses = resolve(host)
    if _canonical(host) in _allowed_names():
        return addresses
    if permitted := [address for address in addresses if is_permitted(address)]:
        return permitted
    raise PrivateAddress(host if host == str(addresses[0]) else f"{host} ({addresses[0]})")


def is_permitted(address: Address) -> bool:
    address = _unwrapped(address)
    return _is_public(address) or any(address in network for network in _allowed_networks())


def refuse_if_plainly_private(host: str) -> None:
    """Early word for whoever sets a channel up. It looks up no name, so it is not the guard."""
    try:
        addresses = [ip_address("127.0.0.1"), ip_address("::1")] if host == "localhost" else [ip_address(host)]
    except ValueError:
        return
    if host not in _allowed_names() and not any(is_permitted(address) for address in addresses):
        raise InvalidTarget(str(PrivateAddress(host)))


@contextmanager
def watching_sockets() -> Iterator[list[PrivateAddress]]:
    """Guards a library that opens its own sockets. Yields what was refused, as the library may swallow the error."""
    _install_audit_hook()
    refusals: list[PrivateAddress] = []
    token = _refusals.set(refusals)
    try:
        yield refusals
    finally:
        _refusals.reset(token)


@cache
def _install_audit_hook() -> None:
    sys.addaudithook(_audit)  # It can't be removed, so only processes that need it pay for it.


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event not in ("socket.connect", "socket.sendto") or (refusals := _refusals.get()) is None:
        return
    host = args[1][0] if isinstance(args[1], tuple) else "A local socket"
    if not _may_connect(host):
        refusals.append(PrivateAddress(host))
        raise refusals[-1]


def _may_connect(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:  # The system would look the name up after this check, out of our sight.
        return _canonical(host) in _allowed_names()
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


def _unwrapped(address: Address) -> Address:
    """The IPv4 address that an IPv6 one leads to, if it does."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _allowed_networks() -> list[Network]:
    return [network for entry in settings.OUTBOUND_ALLOW if (network := _network(entry))]


def _allowed_names() -> set[str]:
    return {_canonical(entry) for entry in settings.OUTBOUND_ALLOW if not _network(entry)}


def _network(entry: str) -> Network | None:
    try:
        return ip_network(_canonical(entry), strict=False)
    except ValueError:
        return None


def _canonical(host: str) -> str:
    """Lower case, and without the brackets, port or final dot that people write."""
    host = host.strip().lower()
    if host.startswith("["):
        return host[1:].partition("]")[0]
    return (host.partition(":")[0] if host.count(":") == 1 else host).rstrip(".")
