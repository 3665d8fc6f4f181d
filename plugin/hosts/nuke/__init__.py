"""The mvoc node for Nuke, 14 and later."""
