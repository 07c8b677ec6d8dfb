from . import benchmark as benchmark
from . import contours as contours
from . import image as image
from . import methods as methods
from . import partition as partition
from . import runtime as runtime
from . import tree as tree
