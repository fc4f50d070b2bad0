"""A word to points, and points to a page."""

from helpers.atlas.build import Atlas, build_atlas, embed_uses
from helpers.atlas.glosses import semcor_uses
from helpers.atlas.page import save_page
from helpers.atlas.widget import explore

__all__ = ["Atlas", "build_atlas", "embed_uses", "explore", "save_page", "semcor_uses"]
