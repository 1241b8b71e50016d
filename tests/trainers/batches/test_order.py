import random

import numpy as np
import pytest

from trainers.batches.order import Order


def served(order, epoch):
    items = []
    for number in range(order.groups):
        group = order.group(epoch, number)
        items += np.concatenate([np.arange(*span) for span in group.ranges])[
            group.shuffled
        ].tolist()
    return items


@pytest.mark.parametrize("seed", range(40))
def test_an_epoch_is_a_permutation_for_any_sizes(seed):
    sizes = random.Random(seed)
    items = sizes.choice([1, 2, 17, 64, sizes.randint(1, 3000)])
    order = Order(
        items, sizes.randint(1, 40), sizes.randint(1, 30), sizes.randint(1, 6), seed, True
    )
    assert sorted(served(order, epoch=seed)) == list(range(items))


def test_every_item_is_equally_likely_to_come_early():
    order = Order(103, 5, 4, 3, seed=0, shuffle=True)
    times_in_first_half = np.bincount([i for e in range(1000) for i in served(order, e)[:51]])
    assert 430 < times_in_first_half.min() <= times_in_first_half.max() < 560


def test_a_group_of_a_trillion_items_is_small_and_drawn_from_all_over():
    order = Order(10**12, 256, 256, 256, seed=0, shuffle=True)
    group = order.group(epoch=3, number=order.groups // 2)
    assert len(group.shuffled) == 256 * 256
    assert {start // 10**11 for start, _ in group.ranges} == set(range(10))


def test_the_order_is_fixed_so_that_saved_positions_stay_valid():
    assert served(Order(12, 2, 2, 2, seed=7, shuffle=True), epoch=1) == [
        2,
        8,
        3,
        9,
        1,
        6,
        0,
        7,
        4,
        10,
        11,
        5,
    ]
