import random

import definitions
from samples import frame_of, random_rows

import dodo
from dodo.findings.constrained_rows import Support


def test_support_equals_the_definition():
    for seed in range(60):
        rows, chance = random_rows(seed), random.Random(seed)
        support, columns = Support(dodo.read_table(frame_of(rows))._ranked.ranks), range(len(rows[0]))
        context = tuple(chance.sample(columns, chance.randint(1, min(2, len(columns)))))
        a, b = chance.choices(columns, k=2)
        assert support.rows_with_company(context) == definitions.rows_with_company(rows, context)
        assert support.rows_where_both_vary(context, a, b) == definitions.rows_where_both_vary(
            rows, context, a, b
        )
