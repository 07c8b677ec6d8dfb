"""An active contour on optical flow, which finds what moves unlike its surroundings."""

from hierseg.methods.motion.flow import optical_flow
from hierseg.methods.motion.method import MotionContour, segment_motion

__all__ = ["MotionContour", "optical_flow", "segment_motion"]
