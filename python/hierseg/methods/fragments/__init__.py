"""Top-down segmentation by fragments of a class (Borenstein and Ullman 2002).

Fragments. The examples are brought to one centre, radius and direction. A fragment is a window of 8
x 8 cells on the outline, each a histogram of edge directions, with the mask under it. There are
three banks, whose fragments are 1.3, 0.9 and 0.6 radii wide. Each fragment has a home on the
object, and is sought near it by normalised correlation.

Fitting. A candidate is the mean of up to seven examples whose masks are most alike at that place,
whitened against windows at large. Its threshold is the correlation that 5% of searches in the
negatives exceed. A hit is a match above the threshold whose mask is 80% right. Reliability is the
rate of hits, on examples that the fragment was not made from, over that of false alarms. Fragments
are kept for the hits that they add where an example has few, which spreads them over legs and tails
too.

Search. The 48 best large fragments vote for the object's centre, at four sizes an octave and in
both directions. All banks then check the best poses. A pose's score is the best match in each small
zone of the object, averaged by reliability.

Cover. Each fragment above its threshold has the merit ``g = r^0.25 * s^3``, from its reliability
``r`` and its match ``s``. Fragments are added and removed until no single change raises

    sum of g  +  0.1 * sum over overlapping pairs of (c - 0.65) * (g + g')

where ``c`` is the share of the overlap on which two masks agree. The soft mask is the mean of the
chosen masks by merit. Where there are none, as inside a large body, the examples' mean mask
decides.

The constants were chosen by cross-validation within the fitting half of the Weizmann horses.
"""

from hierseg.methods.fragments.frames import Pose
from hierseg.methods.fragments.model import Detection, FragmentModel

__all__ = ["Detection", "FragmentModel", "Pose"]
