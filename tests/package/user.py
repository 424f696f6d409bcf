"""The main job through an installed package, with nothing but its own dependencies beside it."""

import sys

import numpy as np

import satura

graph = satura.load(sys.argv[1])
result = satura.optimize(graph, extractor="exact")
result.graph.save("optimized.onnx")
draws = np.random.default_rng(0)
a, b, v = (draws.standard_normal(shape, np.float32) for shape in [(512, 512), (512, 512), (512,)])
(got,) = satura.compile(satura.load("optimized.onnx"))({"A": a, "B": b, "v": v})
np.testing.assert_allclose(got, a @ b @ v, atol=0.05)
assert "site-packages" in satura.__file__
print(result.report)
