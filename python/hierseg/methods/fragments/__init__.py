"""Top-down segmentation by fragments of a class (Borenstein and Ullman 2002)."""

from hierseg.methods.fragments.frames import Pose
from hierseg.methods.fragments.model import Detection, FragmentModel

__all__ = ["Detection", "FragmentModel", "Pose"]
