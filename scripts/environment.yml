# What the build needs besides cJSON, without root. See docs/installation.md.
name: bellman
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cmake>=3.18
  - cminpack
  - libopenblas
  - libutf8proc
  - make
  - pkg-config
  - hdf5>=1.10=nompi*
  - xxhash>=0.8
