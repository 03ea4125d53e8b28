"""Builds the scoring kernel. With no C compiler the install goes on without it."""

from Cython.Build import cythonize
from setuptools import Extension, setup

kernels = cythonize([Extension("phoneval.scoring._kernel", ["src/phoneval/scoring/_kernel.pyx"])])
for kernel in kernels:
    kernel.optional = True  # cythonize does not carry this over.

setup(ext_modules=kernels)
