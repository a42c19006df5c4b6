import unittest

from checkout import total


class CheckoutTest(unittest.TestCase):
    def test_adds_the_prices(self) -> None:
        self.assertEqual(total([250, 750]), 1000)

    def test_takes_a_percentage_off(self) -> None:
        self.assertEqual(total([250, 750], discount_percent=10), 900)
