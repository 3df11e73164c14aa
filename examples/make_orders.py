"""Write a year of a web shop's orders, made up from a seed: `make_orders.py FILE [--messy]`."""

import csv
import random
import sys
from datetime import date, timedelta

PRODUCTS = {"kettle": (30.0, 1.0), "lamp": (45.0, 4.0), "rug": (60.0, 3.0), "mug": (7.5, 0.5)}
CITIES = {"Berlin": "DE", "Potsdam": "DE", "Lyon": "FR", "Ghent": "BE"}
PARCELS = [(2, 3.90), (5, 5.90), (15, 9.90), (100, 19.90)]  # up to so many kilograms, at this price


def orders(count=2000):
    chance = random.Random(7)
    stock = dict.fromkeys(PRODUCTS, 3000)
    days = sorted(chance.randrange(365) for _ in range(count))
    for number, day in enumerate(days):
        ordered = date(2025, 1, 1) + timedelta(day)
        product, city, quantity = chance.choice([*PRODUCTS]), chance.choice([*CITIES]), chance.randint(1, 6)
        price, weight = PRODUCTS[product]
        stock[product] -= quantity
        yield {
            "order_id": 10_001 + number,
            "invoice": f"INV-{3 * number + chance.randrange(3):05}",
            "ordered": ordered,
            "month": ordered.month,
            "quarter": f"Q{(ordered.month + 2) // 3}",
            "city": city,
            "country": CITIES[city],
            "product": product,
            "quantity": quantity,
            "total": f"{price * quantity:.2f}",
            "kilograms": f"{weight * quantity:.1f}",
            "postage": next(postage for limit, postage in PARCELS if weight * quantity <= limit),
            "stock_left": stock[product],
            "currency": "EUR",
        }


def as_exported(rows):
    """In German spelling, with two typos and a weight that nobody measured."""
    rows[700]["ordered"] = rows[700]["ordered"].replace(year=2052)
    rows[1200]["postage"] *= 10
    for row in rows:
        row["ordered"] = row["ordered"].strftime("%d.%m.%Y")
        for name in ("total", "kilograms", "postage"):
            row[name] = f"{float(row[name]):.2f}".replace(".", ",")
    rows[40]["kilograms"] = "k.A."
    return rows


if __name__ == "__main__":
    rows, messy = list(orders()), "--messy" in sys.argv
    with open(sys.argv[1], "w", newline="") as file:
        file.write("Orders 2025\r\n\r\n" * messy)
        writer = csv.DictWriter(file, rows[0], delimiter=";" if messy else ",")
        writer.writeheader()
        writer.writerows(as_exported(rows) if messy else rows)
