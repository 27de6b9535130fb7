"""Requests that are sent, or read, only in part."""

import http.client
import socket
from contextlib import closing


def connect(server, source="127.0.0.1"):
    return socket.create_connection(("127.0.0.1", server.port), timeout=30, source_address=(source, 0))


def begin_post(server, length, token="", path="/api/v1/escalations"):
    connection = connect(server)
    head = f"POST {path} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n\r\n"
    connection.sendall(head.encode())
    return connection


def response_on(connection):
    with closing(http.client.HTTPResponse(connection)) as response:
        response.begin()
        return response.status, response.read().decode()
