"""Names for the kinds of array that annotations need."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Integers = NDArray[np.integer]
Texts = NDArray[np.object_]
Flags = NDArray[np.bool_]
Times = NDArray[np.datetime64]
