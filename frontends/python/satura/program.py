"""Graphs that are compiled for the SIMD kernels."""

from __future__ import annotations

import itertools
import math
import threading
from collections.abc import Hashable, Mapping
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _core, arrays
from ._core import Error
from .arrays import Array, Inputs
from .files import GraphSource
from .graph import Graph
from .micrograd import Scalars, parameter_list
from .options import Options, Settings
from .parameters import Layout, Parameters
from .progress import ProgressLine
from .saturation import finished

_MOST_SPECIALIZATIONS = 32


class Program:
    """A graph that is ready to run; `satura.compile` makes one.

    It is specialized to the shapes that it is called with, and to the values of inputs that decide a shape. The last 32
    specializations are kept, and they share the parameters. Several threads may call it at once, and each call returns
    arrays of its own. A call that overlaps a change of the parameters may see a mixture of old and new values.
    """

    def __init__(self, graph: Graph, settings: Settings, optimize: bool, gradients: bool) -> None:
        self._graph, self._settings, self._optimize, self._for_gradients = graph, settings, optimize, gradients
        inputs = graph.inputs
        self._dtypes = {name: value.dtype for name, value in inputs.items()}
        self._required = [name for name, value in inputs.items() if not graph._native.has_data(value._index)]
        self._deciding = {graph._native.name(index) for index in graph._native.shape_deciding_inputs()}
        self._compiling = threading.RLock()
        self._known: dict[Hashable, _core.Specialization] = {}
        # Without and with gradients. Trying these first keeps a loop's calls out of Python.
        self._latest: list[_core.Specialization | None] = [None, None]
        self._parameters: Parameters | None = None
        if (typical := self._declared_inputs()) is not None:
            self._prepare(typical, gradients)

    @property
    def parameters(self) -> Parameters:
        """The parameters' values, which every call reads afresh."""
        if self._parameters is None:
            with self._compiling:
                self._parameters = self._declared_parameters() if self._parameters is None else self._parameters
        return self._parameters

    def __call__(self, inputs: Inputs | ArrayLike | None = None) -> list[Array]:
        """Runs the graph on a dict of arrays, or on one array if it needs one input, and returns its outputs in order.

        An array that is row-major and of the input's type is read where it lies; any other is converted first.
        """
        latest = self._latest[False]
        outputs = None if latest is None else latest.run(inputs)
        if outputs is None:
            specialization, given = self._prepare(inputs, False)
            outputs = _ran(specialization.run(given))
        return outputs

    def gradients(self, inputs: Inputs | ArrayLike | None = None) -> tuple[list[Array], Parameters]:
        """The outputs, and the gradient of the first one, a scalar loss, with respect to each parameter."""
        latest = self._latest[True] or self._prepare(inputs, True)[0]
        parameters = self.parameters
        packed = np.empty_like(parameters.packed)
        outputs = latest.differentiate(inputs, packed)
        if outputs is None:
            specialization, given = self._prepare(inputs, True)
            outputs = _ran(specialization.differentiate(given, packed))
        return outputs, Parameters(packed, parameters._layout)

    def step(self, inputs: Inputs | ArrayLike | None, learning_rate: float) -> list[Array]:
        """One step of gradient descent on the first output, in place. Returns the outputs from before the step."""
        if not math.isfinite(learning_rate):
            raise Error(f"the learning rate must be finite, not {learning_rate}")
        latest = self._latest[True]
        outputs = None if latest is None else latest.step(inputs, learning_rate)
        if outputs is None:
            specialization, given = self._prepare(inputs, True)
            outputs = _ran(specialization.step(given, learning_rate))
        return outputs

    def write_back(self, parameters: Scalars, gradients: Parameters | None = None) -> None:
        """Sets the `data` of the Values that `from_micrograd` got as parameters, and with `gradients` their `grad`."""
        values = parameter_list(parameters)
        numbers = self.parameters.ravel().tolist()
        if len(values) != len(numbers):
            raise Error(f"the program has {len(numbers):,} parameters, but {len(values):,} Values were given")
        for value, number in zip(values, numbers, strict=True):
            value.data = number
        if gradients is not None:
            for value, number in zip(values, gradients.ravel().tolist(), strict=True):
                value.grad = number

    def to_graph(self) -> Graph:
        """The graph that was compiled, with the parameters' present values, so that what was learnt can be saved."""
        return Graph._of(self._graph._native.with_parameters(list(self.parameters.values())))

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (self.to_graph(), self._settings, self._optimize, self._for_gradients)

    def __repr__(self) -> str:
        return f"<Program: ({', '.join(map(repr, self._graph.inputs.values()))}) -> {', '.join(self._graph.outputs)}>"

    def _parameter_shapes(self) -> dict[str, Any]:
        native = self._graph._native
        return {native.name(index): native.shape(index) for index in native.parameters()}

    def _declared_parameters(self) -> Parameters:
        """The starting values end to end, for a program that no specialization has given a layout yet."""
        starts = [np.asarray(value.data, np.float32).ravel() for value in self._graph.parameters.values()]
        offsets = [0, *itertools.accumulate(map(len, starts))][:-1]
        return Parameters(np.concatenate([np.zeros(0, np.float32), *starts]), Layout(self._parameter_shapes(), offsets))

    def _declared_inputs(self) -> dict[str, Array] | None:
        """Stand-ins for the required inputs, if their declarations tell all that compiling needs."""
        inputs, typical = self._graph.inputs, {}
        for name in self._required:
            shape, dtype = inputs[name].shape, self._dtypes[name]
            sizes = [dim for dim in shape or () if isinstance(dim, int)]
            if shape is None or len(sizes) < len(shape) or dtype not in np.sctypeDict or name in self._deciding:
                return None
            typical[name] = np.zeros(sizes, dtype)
        return typical

    def _by_name(self, inputs: Inputs | ArrayLike | None) -> dict[str, Array]:
        if inputs is not None and not isinstance(inputs, Mapping):
            if len(self._required) != 1:
                raise TypeError(f"the graph needs {len(self._required)} inputs, so give a dict from names to arrays")
            inputs = {self._required[0]: inputs}
        given = arrays.feeds(inputs or {}, self._dtypes)
        for name in self._required:
            if name not in given:
                raise Error(f'no value was given for the input "{name}"')
        return given

    def _prepare(
        self, inputs: Inputs | ArrayLike | None, gradients: bool
    ) -> tuple[_core.Specialization, dict[str, Array]]:
        given = self._by_name(inputs)
        traits = ((name, x.dtype, x.shape, name in self._deciding and x.tobytes()) for name, x in given.items())
        key = gradients, frozenset(traits)
        specialization = self._known.get(key) or self._specialize(key, given, gradients)
        self._latest[gradients] = specialization
        return specialization, given

    def _specialize(self, key: Hashable, given: dict[str, Array], gradients: bool) -> _core.Specialization:
        settings = self._settings
        with self._compiling, ProgressLine(settings.progress) as line:
            if key in self._known:
                return self._known[key]
            made = _core.Specialization(
                *(self._graph._native, given, settings.native(trace=False), settings.cost.native),
                *(self._optimize, gradients, settings.threads, line.say_iteration),
            )
            if self._parameters is None:  # the first one lends its memory, and so never copies the parameters
                layout = Layout(self._parameter_shapes(), made.parameter_offsets())
                self._parameters = Parameters(made.parameter_values(), layout)
            made.share_parameters(self._parameters.packed, self._parameters._layout.offsets)
            if len(self._known) == _MOST_SPECIALIZATIONS:
                del self._known[next(iter(self._known))]
            self._known[key] = made
            return made


def _ran(outputs: list[Array] | None) -> list[Array]:
    if outputs is None:
        raise Error("an input changed while the program was being specialized to it")
    return outputs


def compile(
    graph: GraphSource, *, optimize: bool = True, gradients: bool = False, **options: Unpack[Options]
) -> Program:
    """Optimizes a graph and plans it into kernels.

    >>> program = satura.compile(graph, threads=1)
    >>> outputs = program({"x": array})

    A graph whose inputs all have fixed shapes is compiled at once, and any other when it is first called.
    `optimize=False` skips the rewriting. `gradients=True` compiles for `Program.step` and `Program.gradients` first,
    which is the faster way to train. `satura.Options` lists the other keywords.
    """
    settings = Settings(options)
    return Program(finished(graph, settings.rules), settings, bool(optimize), bool(gradients))
