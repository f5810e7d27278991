"""Speed, size and memory. Run each from the checkout, as in: python -m benchmarks.speed"""

import os

# Before NumPy loads: a second BLAS thread would spin beside whichever rival runs next.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
