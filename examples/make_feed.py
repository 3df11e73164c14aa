"""Write a bike-hire firm's daily reports, made up from a seed: `make_feed.py FOLDER LAST_DAY`.

There is a file for each day from 2025-01-01 on. The first months have a few wrong cells, and then:

- 04-02 first comes without one station and with a wrong total, and is mended by the next day;
- on 04-03 one station's kilometres are revised downwards;
- from 04-10 on, the reports have three more columns.
"""

import csv
import random
import sys
from datetime import date, timedelta
from pathlib import Path

DISTRICTS = {
    "Harbour": ["Ferry", "Fish Market", "Lighthouse"],
    "Old Town": ["Cathedral", "Library", "Town Hall"],
    "Parkside": ["Boathouse", "Stadium", "Zoo"],
    "Westend": ["Campus", "Hospital", "Station"],
}
WRONG_CELLS = {
    ("01-17", "Ferry", "district"): "Harbor",
    ("02-05", "Zoo", "rides"): 1310,
    ("02-20", "Campus", "guests"): "offline",
    ("03-11", "Library", "district"): "Old Twon",
}


def reports(last):
    chance, kilometres = random.Random(7), {}
    for day in (date(2025, 1, 1) + timedelta(one) for one in range((last - date(2024, 12, 31)).days)):
        rows, short = [], f"{day:%m-%d}"
        for district, station in ((name, one) for name, some in DISTRICTS.items() for one in some):
            members, guests = chance.randint(10, 90), chance.randint(0, 80)
            before = kilometres.get(station) or chance.randint(2000, 60_000)
            driven = -900 if (short, station) == ("04-03", "Stadium") else chance.randint(100, 500)
            kilometres[station] = before + driven
            row = {"day": day, "station": station, "district": district, "members": members, "guests": guests}
            row |= {"rides": members + guests, "km_to_date": kilometres[station]}
            if short >= "04-10":
                fares, fines = chance.randint(5000, 40_000), chance.randint(0, 9000)
                row |= {"fares": fares / 100, "fines": fines / 100, "takings": (fares + fines) / 100}
            rows.append({name: WRONG_CELLS.get((short, station, name), cell) for name, cell in row.items()})
        if day == last and short == "04-02":
            rows.pop()
            rows[4]["rides"] += 100
        yield day, rows


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for day, rows in reports(date.fromisoformat(sys.argv[2])):
        with open(folder / f"{day}.csv", "w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
