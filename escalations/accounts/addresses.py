"""Group clients' IP addresses for the limit on failed logins."""

from ipaddress import IPv6Address, IPv6Network, ip_address

from django.http import HttpRequest

UNKNOWN = "unknown"


def address_key(text: str) -> str:
    """An IPv4 address, or the /64 network of an IPv6 one, because a single host may use all of it."""
    try:
        address = ip_address(text.strip().removesuffix("/64"))
    except ValueError:
        return UNKNOWN
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return str(address)


def client_address_key(request: HttpRequest) -> str:
    return address_key(request.META.get("REMOTE_ADDR", ""))
