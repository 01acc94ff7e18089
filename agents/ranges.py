"""These types say which values a part's setting may have.

A part declares a setting as in `beta: Decay = 0.9`. `Annotated` attaches two things to the plain
type: the words for an error message, and a test. rlopt refuses a value that fails the test.
"""

import math
from typing import Annotated

Count = Annotated[int, "a whole number above 0", lambda n: n > 0]
Positive = Annotated[float, "a number above 0", lambda x: 0 < x < math.inf]
NonNegative = Annotated[float, "a number of 0 or more", lambda x: 0 <= x < math.inf]
Decay = Annotated[float, "at least 0 and below 1", lambda x: 0 <= x < 1]
