"""All of `fit`'s tuning. A *size* is the square root of an element's area on a frame.

A pair of values is usually the start and the end of a smooth transition.
"""

from typing import NamedTuple

# The camera.
# Most lenses are about this many frame widths long. The doubt is the deviation of the logarithm.
LENS, LENS_DOUBT = 1.15, 0.35
# The camera usually looks down at a foot at about this slope. The doubt is again of the logarithm.
TILT, TILT_DOUBT = 0.3, 0.45
# A measured lens or tilt outside these ranges comes from a surface that is not the ground.
LENSES, TILTS = (0.4, 5), (0.04, 1.3)
# An element's tilt stays within this factor of its key's, even if its foot is above the horizon.
TILT_RANGE = 4
# Nothing is measured better than this share, since real lenses distort and real ground is uneven.
LEAST_DOUBT = 0.04
# The camera is calibrated on at most this many frames that have moved by between these shares of
# the frame's width. A smaller move says nothing, and after a larger one the views hardly overlap.
CALIBRATION_FRAMES, CALIBRATION_MOVES = 6, (0.008, 0.5)
# A tracked ground is right to about this share of the frame's width.
TRACKING_ERROR = 0.0012
# A pose changes an element's height by at least this share, which limits what its growth can tell.
POSE_ERROR = 0.02
# The ground is tracked below a row that lies this share of the frame's height above the highest
# foot, and never starts below the second share.
ABOVE_FEET, LOWEST_GROUND_TOP = 0.1, 0.65
# The camera's pitch counts up to this sine. Beyond it, an upright card no longer stands for a body.
MOST_PITCH = 0.55
# No real lens gives an edge that is sharper than this blur, in pixels.
LENS_BLUR = 0.38

# The relief.
# The ground is sought below the feet, or below this share of the frame's height if that is higher.
HIGHEST_SEED = 0.8
# A depth pass is read at this width in pixels at most. Depth models give no finer detail.
RELIEF_WIDTH = 640
# The ground's plane is fitted to the pixels within these heights of it in turn, in frame heights.
PLANE_TOLERANCES = 0.03, 0.015, 0.01, 0.01
# A depth model's slow error is averaged over this many frame heights, and then removed.
DEPTH_DRIFT = 0.04
# Relief fades in between these frame heights, so that flat ground stays exactly flat.
LEAST_RELIEF = 0.0025, 0.007
# A surface counts as level if its relief changes by less than this many rows for each pixel.
LEVEL = 0.2

# The body.
# A body's size spans at most these numbers of cells in its sun shadow and in its soft shadows.
SHARP_CELLS, SOFT_CELLS = 110, 20
# A body's discs are found on a grid that is this much finer than its shadow's, with at most this
# many cells on a side.
DISC_PRECISION, LONGEST_GRID = 1.6, 1500
# A ball rests on the ground with its centre this many radii above it, since soles are flat.
RESTING = 0.8
# A lean accounts for at most this share of a body's height in the picture, so that it has a top.
MOST_LEAN = 0.7
# Toes are sought on a grid on which the body's size is this many cells.
TOE_CELLS = 56
# A toe lies within this share of the body's height from its lowest point, and a leg is this long.
TOES, LEGS = (0.25, 0.15), 0.55
# A hidden leg is drawn as the farthest toe that shows lies these shares of the nearest one's way
# ahead of the body.
HIDDEN_LEG = 0, 0.6
# A figure has landed as its lift falls between these sizes.
LANDED = 0.2, 0.1
# A toe is the lowest point of the outline within this many sizes.
TOE_WIDTH = 0.1
# A body is upright, and so has legs, as its width over its height falls between these.
UPRIGHT = 1.0, 0.7

# The walk.
# A walk is sampled at steps of this many sizes.
WALK_STEP = 0.05
# One frame's move counts as at most this many sizes. Specks in an empty matte hop much farther.
LONGEST_HOP = 12
# A walker's pace is averaged over this many frames, but is at most the second number of times its
# foot's, so that it stops when the foot does.
PACE_FRAMES, MOST_PACE = 8, 10
# Its heading and the body's bulk are averaged over these distances in sizes. A step is about 1.
HEADING_REACH, BULK_REACH = 0.8, 0.5
# An element walks, and does not only sway, if it gains these shares of the distance that it covers.
WALKING = 0.15, 0.4
# A turn changes a figure's bulk by factors between these.
BULKS = 0.5, 2
# A walker's higher toe is in the air if it crosses the picture, and farther away if it walks in
# depth or stands. The toe is pulled to the ground by these shares when it crosses, and otherwise.
PLANTED = 0.5, 0.8
# A body stands this many times as far behind its lowest point as the middle of its toes is, when
# it crosses the picture and when it walks in depth. Then the near leg often hides the far one.
BEHIND_TOES = 0.7, 2.5
# That adds at most this many sizes, since a long stride shows both of its feet.
MOST_BEYOND_TOES = 0.05
# A path is smoothed over about this many sizes. A foot that is nearer than the path gets the second
# value as its weight. The last limits the smoothing, in sizes.
PATH_REACH, TRUST_IN_NEAR_FOOT, MOST_SMOOTHING = 0.25, 0.2, 0.25
# A stride moves the lowest point up and down by at most this many sizes.
MOST_SWAY = 0.1
# A slope between these comes from the outline's shape, and not from the ground under it.
STEEPEST_STANCE = 0.4, 0.6

# The jump.
# A matte may vanish for this many frames without ending a jump.
LONGEST_DROPOUT = 3
# Downward acceleration above this, in sizes per frame², may be a fall.
LEAST_GRAVITY = 0.0025
# A rise is a stride below the first share of the element's height, and a jump above the second.
LOWEST_JUMP = 0.12, 0.2
# A jump departs from a parabola by less than this share of its height. One bad frame does not.
ARC_ERROR = 0.35
# A shot begins or ends in mid-air if the foot is this share of the element's height too high.
IN_AIR = 0.4
# The camera stands at most about this many of the element's heights above the ground.
HIGHEST_CAMERA = 4
# An element has clearly come nearer once its height has grown by this factor.
CLEARLY_NEARER = 1.25

# The light.
# A body hides the sky out to this many times its own height. Its balls' solid angles are scaled by
# the second value before they saturate.
SKY_REACH, SKY_OVERLAP = 2.2, 1.4
# A loss of sky fades out between these shares, under half an 8-bit code, to spare the far plate.
FAINT_SKY = 0.004, 0.008
# The contact shadow comes from the parts of a body below this height, in sizes. Its blur is this
# many sizes, and widens by this much for each unit of height.
TOUCHING, TOUCH_SOFTNESS, TOUCH_SPREAD = 0.1, 0.025, 0.6
# A wall gets this much less of the sky than the ground does. Light from the ground makes up some.
SKY_LOST_BY_WALLS = 0.35
# This share of the sun's light reaches an element by way of the ground, even in the shade.
GROUND_BOUNCE = 0.05
# A lamp is never taken as more than this many times as strong, or as weak, as on the key.
MOST_LAMP_GAIN = 4
# Some light always reaches a shadow, so that no density is above this.
MOST_DENSITY = 0.95
# Two lights leave the sky where their shadows cross, so that is no denser than this, or than one.
MOST_CROSSED = 0.85

# The plate's own shade.
# Shade that is fainter than this many stops resembles the ground's pattern, and is not sought.
FAINTEST_SHADE = 0.5
# Ground is in shade as it has these shares of the shadow's depth and of its tint.
SHADE_DEPTH, SHADE_TINT = (0.35, 0.85), (0.25, 0.6)
# Lit ground is sought within the first share of the shadow's length. It is sought within the second
# too as the tint rises between these stops, since a clear tint tells wide shade from dark ground.
LIT_REACHES, CLEAR_TINT = (0.15, 1.5), (0.15, 0.3)
# Ground counts as shade too if these shares of it are, within this share of the shadow's length.
MOSTLY_SHADE, SHADE_HOLES = (0.6, 0.8), 0.08
# A point of an element is in shade as this share of the ground that it would shadow is.
IN_SHADE = 0.25, 0.85

# The reflection.
# A reflection is this many times blurrier at one size from the foot than at the foot.
SMEAR = 3
# A mirror line follows the outline of a floating body up by at most this many sizes.
MOST_HUG = 0.5
# A highlight on the floor is more than this many times as bright as the floor's usual tone.
HIGHLIGHT = 1.5
# Ripples are the plate's pattern between these blurs, in sizes. Finer detail is grain.
RIPPLE_BLURS = 0.008, 0.1

# The element's colour.
# These penalties keep the fit near a plain gain for each channel where the key gives no evidence.
CROSSTALK_RESTRAINT, LIGHT_RESTRAINT = 0.03, 0.02
# A colour error beyond this many times the median is a highlight or a misfit, and counts less.
COLOUR_OUTLIER = 2.5
# A light is kept if it divides a plain grade's error by this. Its values lie between these stops.
LIGHT_MARGIN, FAINTEST_LIGHT, MOST_LIGHT = 1.1, 0.02, 3
# Light wrap is tried at these widths, in sizes.
WRAP_WIDTHS = 0.02, 0.04, 0.08, 0.15
# It must have this strength, and explain this share of a plain grade's error. A rim light can
# resemble it, so it must also leave less than the last share of the error that the light leaves.
LEAST_WRAP, LEAST_WRAP_SHARE, WRAP_MARGIN = 0.06, 0.25, 0.9
# Grain below this display value is only rounding or render noise.
LEAST_GRAIN = 0.005

# The element's focus.
# It is measured on a copy in which the element's size is at most this many pixels, from the detail
# that is finer than this blur.
FOCUS_SIZE, FOCUS_DETAIL = 160, 3
# A defocus is tried at these radii in that copy's pixels, and at no more than this many sizes.
DEFOCUS_RADII, MOST_DEFOCUS = (1, 1.6, 2.5, 4, 6, 9, 14, 20, 30), 0.2
# It has to leave less than this share of a sharp element's error.
DEFOCUS_MARGIN = 0.6
# A key that keeps less than this share of the plate's detail is soft all over, and not defocused.
SHARP_PLATE = 0.75

# The solve.
# The first search runs on a copy in which the element's size is this many pixels. It reaches this
# far across, up and down, in units of the element's longest side.
SEARCH_SIZE, SEARCH_REACH = 26, (3.5, 1.5, 2)
# Shadows are refined on a copy in which the element's size is this many pixels, or which has this
# many pixels in all. Edges are measured on a copy with the last number of pixels at most.
FINE_SIZE, FINE_PIXELS, SHARP_PIXELS = 48, 30_000, 250_000
# One solve takes at most this many keys, and this many sightings of elements on them.
MOST_KEYS, MOST_VIEWS = 4, 8
# When one element's floor is fitted, pixels nearer to another element's foot get this weight.
OTHERS_TRUST = 0.4
# An error above this share of the shadow's depth counts in proportion, and not by its square.
OUTLIER = 0.33
# A pixel says little about a density if the drawn shadow misses it by this share of its depth.
MISMATCH = 0.2
# The search starts from this many directions, each with these pairs of a length and a log spread.
DIRECTIONS = 20
SUN_GUESSES = (0.4, -1.5), (0.6, -3), (1.1, -3), (1.3, -1.8), (2, -3), (3.3, -3)
# It tries a wall's base at these shares of the way from the foot up to the horizon.
WALL_GUESSES = 0.05, 0.12, 0.22
# The light in a sun's shadow is tinted by at most the first number of stops, as under a warm lamp.
# Other effects are hard to tell apart, and so have the second limit.
MOST_SUN_TINT, MOST_TINT = 1.5, 0.7
# These penalties keep a sun's shadow, a floor's sheen and the other effects near grey.
SUN_GREYNESS, SHEEN_GREYNESS, GREYNESS = 0.03, 50, 0.5
# A penumbra and a reflection's blur are narrowed by at most these factors, to match the key's.
MOST_SHARPENING, MOST_MIRROR_SHARPENING = 12, 3
# Edges are compared by their steepest pixels. Their number is this many times the element's size.
EDGE_PIXELS = 7

# What a key must show. Nothing is drawn that it does not bear out.
# An effect has to change a display value by more than the first, and to have the second density.
FAINTEST, LEAST_DENSITY = 0.008, 0.03
# A sun, and any other effect, has to explain these shares of the error in its own area.
LEAST_SUN_SHARE, LEAST_SHARE = 0.2, 0.02
# A real shadow starts at the foot, so its near part has these shares of its far part's density.
# The second is for a glossy floor, since a reflection can mimic a shadow.
NEAR_PART = 0.4, 0.55
# A key says nothing of a shadow if other things hide all but this share of it.
HIDDEN = 0.25
# A richer scene has to explain this share more of the key than the plainer one does.
PAINTED_MARGIN, WALL_MARGIN, LAMP_MARGIN = 0.15, 0.1, 0.05
OWN_LIGHT_MARGIN, SECOND_LIGHT_MARGIN = 0.15, 0.15
# A soft sun is hard to tell from the sky, but only a sun gives a hard edge. So its margin over the
# sky goes from the first of these to the second, as its spread rises between the others.
SUN_MARGINS, SOFT_SUN = (-0.05, 0.05), (0.1, 0.25)
# Beside a reflection, a faint sun can mend small misfits, and so needs at least this margin.
GLOSSY_SUN_MARGIN = 0.025
# A second light must lie this many degrees from the first.
LIGHTS_APART = 25
# A shadow doubles the plate's own if it then leaves less than this share of the error.
DOUBLING_MARGIN = 0.95
# A reflection is sought only if shadows leave this share of the key's detail, and if a first guess
# at it divides that error by the second value.
UNEXPLAINED, MIRROR_TRIAL = 0.03, 1.04
# A reflection's picture, or else its outline, has to remove these shares of the error in its area,
# and of all that the look explains.
PICTURE_MARGINS, OUTLINE_MARGINS = (0.15, 0.01), (0.2, 0.08)
# It needs no margin over a shadow that points within this many degrees of the camera, by chance.
TOWARDS_CAMERA = 15
# A reflection that is blurrier than this many sizes may be only bounced light.
SOFTEST_MIRROR = 0.11
# A dark outline that starts more than this many sizes from the foot is a stain on the ground.
WIDEST_GAP = 0.12
# A reflection is left out if it adds and hides less than this share of the light.
WEAKEST_REFLECTION = 0.06

# A key that does not fit its frame.
# A difference in display values of the first is obvious, and one of the second can barely be seen.
DISTINCT, VISIBLE = 0.1, 0.012
# A key may be shifted by this many frame widths, since an image model can move a picture a little.
MOST_SLIDE = 0.005
# A key shows another pose if more than the first share of an element is absent from it. That limit
# drops to the second if something new also appears beside the element.
MOST_MISSING, MOST_MOVED = 0.3, 0.04

# A look without a key.
# These shares of a picture are darker than its black level, its bright parts and its white level.
BLACKEST, BRIGHT, WHITE = 0.001, 0.9, 0.99
# A plate's white may be a lamp, or be missing. So it is averaged with its bright parts, which
# usually lie this many stops below white.
BRIGHT_TO_WHITE = 1.1
# Only part of an element's colour is due to light, so its white level, its cast and its black level
# are moved these shares of the way to the plate's.
EXPOSURE_TRUST, CAST_TRUST, BLACK_TRUST = 0.65, 0.7, 0.3
# A cast is measured on the highlights and on the whole picture, with these weights.
CAST_WEIGHTS = 0.65, 0.35
# An element may have no white, so it is hardly ever brightened. These limits are in stops.
GUESSED_STOPS, GUESSED_WARMTH = (-2.5, 0.15), (-1.6, 1.6)
# A plate may have no black, so a gap above this between the black levels counts as this.
MOST_LIFT = 0.03
# An edge changes the display value by at least this much in a pixel.
LEAST_EDGE = 0.004
# Sharp footage measures as a blur of up to this many pixels.
SHARP_EDGE = 1.3
# Grain is measured on this share of a picture, which has the least detail.
FLATTEST = 0.15
# A guessed defocus has at least this radius in pixels, and at most this percentage of the width.
LEAST_GUESSED_DEFOCUS, MOST_GUESSED_DEFOCUS = 1.2, 0.4
# These are its contact shadow's density, and its loss of sky without a sun and with one.
GUESSED_TOUCH, GUESSED_SKY = 0.3, (0.58, 0.35)
# These are its depth, and its lean if it is not upright.
GUESSED_DEPTH, GUESSED_LEAN = 1.5, 0.3

# The sun in a plate.
# It is sought on a copy of this width, on which shade is followed for this many pixels.
SUN_WIDTH, SHADE_RUN = 384, 60
# Shadows are sought below the first share of the way from the horizon to the element's foot. The
# ground's lit colour is measured below the second, between these quantiles of its brightness.
FARTHEST_GROUND, NEAR_GROUND, LIT_GROUND = 0.2, 0.85, (0.55, 0.85)
# Shade is at least this many stops deep.
GUESSED_SHADE = 0.65
# An object differs from the ground by this many stops of green, or by twice as many of warmth.
OTHER_HUE = 0.3
# A shadow covers at most this share of the frame, and this share of its border is lit ground.
MOST_SHADE, LIT_BORDER = 0.035, 0.5
# Shade must run one way this many times as well as any way that is this many degrees from it, and
# then by this much more. One run of full length counts 1.
SUN_AGREEMENT, OTHER_SUN, LEAST_SUN_VOTES = 2, 60, 0.5
# The plate says little of a shadow's length, so it has a usual one, and softens towards its end.
GUESSED_LENGTH, GUESSED_SPREAD = 1.1, 0.22

# A lamp's pool of light on the plate.
# The ground is measured in this many cells across the frame, so that its pattern averages out. The
# cells lie below the second share of the way from the horizon to the foot.
POOL_CELLS, FARTHEST_POOL = 24, 0.6
# A cell whose brightness is off by more than this logarithm has a shadow or a mark on it. Such
# cells are weighed down in this many rounds.
POOL_OUTLIER, POOL_ROUNDS = 0.08, 3
# With fewer cells of open ground than this, a pool cannot be told from the ground's pattern.
LEAST_POOL_CELLS = 40
# The search starts at these values of nearness, and a lamp below the last is taken as a sun.
POOL_GUESSES, FAINTEST_POOL = (0.1, 0.25, 0.5, 1), 0.1
# A lamp has to leave less than this share of the unevenness that a sun leaves.
POOL_MARGIN = 0.5
# The shadows then move the lamp's nearness by about this share.
POOL_DOUBT = 0.1


class Effort(NamedTuple):
    """How a search runs, and how it weighs its priors against the key."""

    # It refines this many starts, each until a round removes less than `settled` of the error.
    kept: int = 2
    rounds: int = 7
    settled: float = 0.004
    # Exact slopes take twice as long to measure.
    is_exact: bool = False
    # Many shapes fit a key equally well. One deviation from a prior costs this share of the error.
    cost: float = 0.02
    # That cost levels off beyond this many deviations.
    tail: float = 5
    # The priors weigh at most this many times the error that the effect removes, so that noise in a
    # key does not make them rigid.
    caution: float = 5


ROUGH = Effort()
# A painted shadow can be far from physical, so its priors give way sooner.
PAINTED = Effort(kept=1, tail=1.5)
REFLECTED = Effort(rounds=6, tail=2, caution=1)
# A key has more fine detail than a body can match, so the priors weigh more in the refinement.
FINE = Effort(kept=1, rounds=10, settled=0.001, is_exact=True, cost=0.06)
# A look is taken as painted if one of its values lies this many deviations from its prior.
UNPHYSICAL = 5


class Prior(NamedTuple):
    """What is expected of one value of a search: its mean, its deviation, and a useful step."""

    usual: float
    spread: float
    step: float


# `x` and `z` are the shadow's reach for each unit of height. The other two are logarithms.
LIGHT = {
    "x": Prior(0, 4, 0.06),
    "z": Prior(0, 3, 0.1),
    "spread": Prior(-3, 2.5, 0.2),
    "softness": Prior(-4, 0.7, 0.25),
}
# These are the logarithms of the camera's height and focal length, in frame widths. The track
# supplies their means and deviations.
EYE, FOCAL = Prior(0, 0, 0.06), Prior(0, 0, 0.15)
LAMP = {"nearness": Prior(0.5, 1, 0.05)}
# The pool of a lamp lies this near to where a shadow points from. The shadow supplies the means.
POOL_DIRECTION = {"x": Prior(0, 0.1, 0.05), "z": Prior(0, 0.15, 0.05)}
# `wall` is the share of the way from the foot up to the horizon at which a wall's base lies.
WALL = {"wall": Prior(0.15, 0.3, 0.015), "wall_slope": Prior(0, 0.15, 0.03)}
# `depth` is a logarithm. Most things are a little thicker than their outline is wide.
BODY = {
    "depth": Prior(0.3, 0.35, 0.12),
    "offset_x": Prior(0, 0.03, 0.025),
    "offset_y": Prior(0, 0.05, 0.02),
    "lean": Prior(0, 0.03, 0.05),
    "stance": Prior(0.7, 0.35, 0.1),
}
# The upper parts of a body that is not upright, such as a car, lie behind its lowest point.
LONG_BODY_LEAN = Prior(0.6, 0.6, 0.12)
# `stretch` and `softness` are logarithms, and `fade` is a square root. A real reflection has the
# camera's perspective, and one that was painted by flipping the element has none.
MIRROR = {
    "offset": Prior(0, 0.1, 0.02),
    "stretch": Prior(-0.03, 0.25, 0.03),
    "softness": Prior(-3.3, 1, 0.2),
    "fade": Prior(0.4, 1, 0.1),
    "underside": Prior(0.1, 0.4, 0.05),
    "hug": Prior(0, 0.8, 0.1),
    "perspective": Prior(0.5, 0.8, 0.2),
}
# A ripple is tried at these strengths, in sizes for each stop of the plate's pattern. It has to
# divide the error by the margin, so that a still floor's pattern bends no reflection.
RIPPLES, RIPPLE_MARGIN = (-0.4, -0.2, -0.1, -0.05, 0.05, 0.1, 0.2, 0.4), 1.05
