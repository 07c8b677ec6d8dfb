from hierseg._base.types import Bytes, Floats, Ints

def strongest_filter(
    image: Floats, kernels: Floats, products: Ints, weights: Floats, biases: Floats
) -> Bytes: ...
