"""A server in this process, on a port of its own, and a shop with every option."""

import random
from contextlib import ExitStack
from threading import Thread

import httpx
import pytest

from incdb import server
from incdb.server.limits import Limits
from tests.server.shop import READER, STOREFRONT, open_shop


@pytest.fixture
def serve(url):
    """Starts a server, and gives a client that has the reader's token."""

    def serve(url=url, model="incdb", **limits):
        listener = stack.enter_context(server.listen("127.0.0.1", 0))
        address = "http://{}:{}".format(*listener.getsockname())
        running = server.Server(url, model, server.Tokens(READER, STOREFRONT), Limits(**limits))
        thread = Thread(target=running.run, args=([listener],))
        thread.start()
        stack.callback(thread.join)
        stack.callback(running.stop)
        headers = {"Authorization": f"Bearer {READER}"}
        return stack.enter_context(
            httpx.Client(base_url=address, headers=headers, timeout=120, trust_env=False)
        )

    with ExitStack() as stack:
        yield serve


@pytest.fixture
def whole_shop(shop, model):
    open_shop(shop, model, random.Random(1))
    return model
