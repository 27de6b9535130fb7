"""The `agency-mcp` command."""

import argparse
from importlib.util import find_spec

from ._agency import AsyncAgency

RETRY_SECONDS = 3  # Some MCP clients time out after 5 seconds.


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="agency-mcp",
        description="An MCP server on stdio through which an agent asks a person. Set AGENCY_URL and AGENCY_TOKEN.",
    )
    parser.parse_args()
    if find_spec("mcp") is None:
        parser.error("the MCP library is missing. Install the client with its extra: pip install './client[mcp]'")
    try:
        agency = AsyncAgency(retry_seconds=RETRY_SECONDS)
    except ValueError as error:
        parser.error(str(error))

    from ._mcp import build_server

    build_server(agency).run()


if __name__ == "__main__":
    main()
