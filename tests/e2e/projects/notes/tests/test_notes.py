import unittest

from notes import file_name


class FileNames(unittest.TestCase):
    def test_have_no_spaces(self):
        self.assertEqual(file_name("My Plan"), "my-plan.md")
