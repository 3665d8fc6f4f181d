"""The timeline of Nuke Studio and Hiero."""
