"""The timeline plugin for Nuke Studio and Hiero, 14 and later."""
