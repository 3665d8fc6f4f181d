"""The `fit` method: fits a grade, shadows and reflections to keys, and drives them from mattes."""
