# SPDX-License-Identifier: MIT
"""Every Python that scripts/run-selftests starts finds this on its path.

Full collections are a tenth of the time to import PyTorch, and free nothing then.
"""

import gc

gc.set_threshold(700, 10, 1000)
