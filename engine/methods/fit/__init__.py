"""The `fit` method: learns grades, shadows and reflections from keys, and draws them on frames."""
