"""Everything that follows the object network's fit, and the model that results."""

import numpy as np

from hierseg._base.types import Floats
from hierseg.methods.objects.basins import find_basins
from hierseg.methods.objects.scales import fused
from hierseg.model import Model, Network
from hierseg.model.objects import STAGES
from hierseg.training.objects.gate import Pyramid, fit_gate
from hierseg.training.objects.network import batch_of
from hierseg.training.objects.scorers import Case, fit_border_scorers, fit_node_scorer
from hierseg.training.objects.sources import Supply
from hierseg.training.peaks import with_peaks

_HALO = 64
_PEAK_SIDE = 256
_TRAINING_DATA = (
    "Drawn scenes, and the train splits of: Data Science Bowl 2018 (Caicedo et al., CC0); "
    "Usiigaci (Tsai et al., MIT); AxonDeepSeg SEM (Zaimi et al., MIT); EMPS (Yildirim and Cole, "
    "MIT); Texture Boundary in Metallography (Rusanovsky et al., MIT); ImageGrains (Mair et al., "
    "BSD 3-Clause)"
)


def complete_model(network: Network, supply: Supply, *, n_crops: int = 900) -> Model:
    """Fit the gate and the scorers to what `network` finds in some crops."""
    rng = supply.rng
    network = Network(network.architecture, {k: _rounded(v) for k, v in network.weights.items()})
    crops, _ = batch_of(supply, n_crops // 2, _PEAK_SIDE)
    network = with_peaks(network, crops.numpy())
    pyramids = [Pyramid.draw(network, supply) for _ in range(n_crops)]
    gate = fit_gate(pyramids, rng, steps=2 * n_crops)
    # Small and narrow images cost little, and look unlike the rest.
    sides = np.exp(rng.uniform(np.log([3, 32]), np.log(160), (n_crops // 2, 2))).astype(int)
    pyramids += [Pyramid.draw(network, supply, tuple(rng.permutation(shape))) for shape in sides]
    cases = []
    while pyramids:
        levels, standings, labels = pyramids.pop()
        found = find_basins(fused(gate, levels, standings), labels.shape, labels >= 0)
        if found.graph.basins.any():
            cases.append(Case.of(found, labels))
    borders = fit_border_scorers(cases, rng, steps=4 * n_crops)
    node, threshold = fit_node_scorer(cases, borders, rng, steps=8 * n_crops)

    parts = {"network": network, "gate": gate, "node": node} | dict(
        zip(STAGES, borders, strict=True)
    )
    return Model(
        {"threshold": np.array(threshold, np.float32)},
        kind="objects",
        input_rule="stretch",
        scale_rule="diameter",
        halo=_HALO,
        training_data=_TRAINING_DATA,
        licence="MIT",
    ).with_parts(parts)


def _rounded(weights: Floats) -> Floats:
    """Keep the eight leading bits with which the fit computed, which halves the file."""
    bits = np.ascontiguousarray(weights).view(np.uint32)
    return np.asarray((bits + 0x8000) & 0xFFFF_0000).view(np.float32)
