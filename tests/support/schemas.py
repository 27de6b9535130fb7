"""Result schemas as agents send them."""

from enum import StrEnum

from pydantic import BaseModel, Field


class Currency(StrEnum):
    EUR = "EUR"
    GBP = "GBP"
    USD = "USD"


class Address(BaseModel):
    street: str = Field(max_length=200, description="The street and the number.")
    city: str
    postcode: str | None = Field(None, pattern=r"^[0-9A-Z -]{3,10}$")
    country: str = Field(pattern=r"^[A-Z]{2}$")


class Customer(BaseModel):
    name: str = Field(min_length=1)
    email: str | None = Field(None, pattern=r"^[^@\s]+@[^@\s]+$")
    billing: Address | None = None
    shipping: Address | None = None


class Line(BaseModel):
    sku: str = Field(pattern=r"^[A-Z]{3}-\d+$")
    quantity: int = Field(1, ge=1)
    price: float | None = None
    tags: list[str] = []


class Invoice(BaseModel):
    number: str = Field(pattern=r"^INV-\d+$")
    customer: Customer
    currency: Currency = Currency.EUR
    lines: list[Line] = []
    note: str | None = None


INVOICE_SCHEMA = Invoice.model_json_schema()
INVOICE = {"number": "INV-1", "customer": {"name": "Ada"}, "lines": [{"sku": "ABC-1"}]}
