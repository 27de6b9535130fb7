from tests.support.approvers import approval, finance, legal  # noqa: F401
