"""Made-up people, whose embeddings are drawn from the shipped statistics of real ones."""

import numpy as np

from sidelong_faces.arrays import floats, unit_length
from sidelong_faces.face import Face
from sidelong_faces.look import Look
from sidelong_faces.pose import HeadPose
from sidelong_gallery.fitting.samples import Samples


def posed(look, yaw):
    """A real look, declared to have been seen at `yaw`."""
    return Look(Face(look.head.picture, look.head.landmarks, HeadPose(yaw)), look.embeddings)


def with_vector(look, vector):
    return Look(look.head, floats([vector, vector]))


def population(people, photos=4, *, seed=0, noise=1.0, shift=0.6, dimensions=32):
    """Every other photo is a profile, which moves everyone's embedding the same way."""
    random = np.random.default_rng(seed)
    who = np.repeat(np.arange(people), photos)
    is_profile = np.arange(len(who)) % 2 == 1
    spreads = np.linspace(1.5, 0.5, dimensions)
    identities = random.normal(size=(people, dimensions)) * spreads
    vectors = identities[who] + noise * random.normal(size=(len(who), dimensions)) * spreads
    vectors += shift * is_profile[:, None]
    angles = floats([[80 * profile, 0, 0] for profile in is_profile])
    return Samples(np.repeat(unit_length(floats(vectors))[:, None], 2, axis=1), angles, who)
