from . import active_contour as active_contour
from . import chooser as chooser
from . import cluster_colors as cluster_colors
from . import fragments as fragments
from . import learned as learned
from . import objects as objects
from . import pb_lite as pb_lite
from . import swa as swa
