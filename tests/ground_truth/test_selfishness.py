import hetero_mazes as hm


def test_the_price_is_the_selfish_makespan_against_the_optimum():
    price = hm.price_of_selfishness("YieldSimple-v0", phase=1)
    assert (price.selfish, price.optimum, price.steps, price.ratio) == (9, 6, 3, 1.5)


def test_time_lost_to_collisions_is_not_a_negative_price():
    price = hm.price_of_selfishness("Doorway-v0")
    assert (price.selfish, price.optimum, price.steps, price.ratio) == (10, 13, 0, 1)
