# The converters/ folder takes the name tflite_mel.converters only once installed. In a checkout, this gives mypy
# its types. It is not part of the wheel.
from converters import bench_any as bench_any
from converters import c_for_model as c_for_model
from converters import c_sources as c_sources
from converters import convert as convert
from converters import export_standalone as export_standalone
from converters import files_at as files_at
from converters import inspect_any as inspect_any
from converters import join as join
from converters import match as match
from converters import replace as replace
from converters import traced_length as traced_length
from converters import verify as verify
