"""Reads shots from OpenTimelineIO timelines, and writes shots as timelines."""
