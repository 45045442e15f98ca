"""What a storefront asks."""

from incdb.query.asking import Asking


class Storefront(Asking):
    pass
