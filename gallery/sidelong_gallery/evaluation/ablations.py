"""The papers' ablations, and Sidelong's own."""

from dataclasses import replace

from sidelong_faces.pose_tta import PoseTta, TtaOptions
from sidelong_faces.ptfrm import Ptfrm
from sidelong_gallery.calibration import Calibration
from sidelong_gallery.evaluation.trials import Method
from sidelong_gallery.fitting.calibration import fit_calibration
from sidelong_gallery.fitting.samples import Samples
from sidelong_gallery.tuning import Tuning

DEFAULT = "as configured"
_REAL_WEIGHTS = (0.0, 0.25, 0.5, 0.75, 1.0)


def ablations(default: Method, unseen: Samples | None) -> dict[str, Method]:
    """Variants of `default`. Those of PTFRM are fitted on `unseen`, who will not be scored."""
    studio, dimensions = default.models.studio, default.models.analyser.recogniser.dimensions
    methods = {"no augmentation": replace(default, tta=PoseTta(None))}
    if studio:
        options = {
            "frontalisation": TtaOptions(frontalise=True),
            "no mirror rule": TtaOptions(mirror_rule=False),
            **{f"real views weigh {weight:.2f}": TtaOptions(weight) for weight in _REAL_WEIGHTS},
        }
        methods |= {
            name: replace(default, tta=PoseTta(studio, each)) for name, each in options.items()
        }
    if unseen is not None:
        from sidelong_gallery.fitting.ptfrm import fit_ptfrm

        ptfrms = {
            "PTFRM off": Ptfrm.identity(dimensions),
            "PTFRM by yaw only": fit_ptfrm(unseen, yaw_only=True),
            "PTFRM in full": fit_ptfrm(unseen),
        }
        for name, ptfrm in ptfrms.items():
            methods[name] = replace(default, tuning=Tuning(ptfrm, fit_calibration(unseen, ptfrm)))
    plain = Tuning(default.tuning.ptfrm, Calibration.strict(dimensions))
    return methods | {"plain cosines": replace(default, tuning=plain)}
