"""Render farms. Each farm's module turns a plan into job files, and the farm schedules them."""
